// Which objects of its manifests an addon may write, and which it deletes.

import { holdsData } from '../../../helm/objects/spec/data.ts';
import { objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { appliedByValueOf } from '../../../helm/objects/spec/marks.ts';
import { objectClaim, objectTitleOf, refersTo } from '../../../helm/objects/spec/names.ts';
import type { ObservedObject, WantedObject } from '../../../helm/objects/spec/observed.ts';
import {
  claimsObject,
  conflictWithRelease,
  isObjectWantedByOthers,
  type Ownership,
  ownershipAmong,
  refusalToAdopt,
} from '../../../helm/release/decide/ownership.ts';
import { releaseKey } from '../../../helm/spec/release-name.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import type { AddonOwner, AppliedObject } from '../spec/types.ts';

export const hasAddonLabel = ({ change }: AddonOwner, { found }: ObservedObject): boolean =>
  found?.marks.appliedBy === appliedByValueOf(change);

/** Returns the addon's inventory, by `objectClaim`. */
export const inventoryOf = ({ checkpoint }: AddonOwner): Map<string, AppliedObject> =>
  new Map(checkpoint?.objects?.map((each) => [objectClaim(each), each]));

export const claimOfWanted = ({ desired }: WantedObject): string => objectClaim(objectNameOf(desired.manifest));

/** Decides among changes and releases. Whether an object that none of them has may be adopted is for `refusalToAdopt`. */
function ownershipOfObject(owner: AddonOwner, observed: ObservedObject): Ownership {
  const { object, found } = observed;
  const contenders = owner.claimants.filter((each) => claimsObject(each, object, owner.cluster));
  const { appliedBy, release } = found?.marks ?? {};
  const isClaimed = contenders.some(({ change }) => change === owner.change);
  if (release) return isClaimed ? { is: 'Denied', why: conflictWithRelease(owner, object, release) } : { is: 'Ceded' };
  if (!isClaimed && appliedBy !== undefined) return hasAddonLabel(owner, observed) ? { is: 'Own' } : { is: 'Ceded' };
  if (contenders.length === 1 && isClaimed) return { is: 'Own' };
  const holder =
    contenders.find(({ objects }) => objects?.label === appliedBy) ??
    contenders.find(({ objects }) => objects?.inventory.some((each) => refersTo(each, object)));
  return ownershipAmong(owner, objectTitleOf(object), { contenders, holder });
}

interface ManifestOwnership {
  /** The objects that the addon may write to. */
  readonly own: readonly WantedObject[];
  /** Why the addon may not have one of the others. */
  readonly refusal?: Reason;
  /** A refusal that counts only after the releases, since a release of the same addon has the object and may give it up. */
  readonly laterRefusal?: Reason;
}

export function ownershipOfManifests(
  owner: AddonOwner,
  wanted: readonly WantedObject[],
  maxNamed?: number,
): ManifestOwnership {
  const own: WantedObject[] = [];
  let refusal: Reason | undefined;
  let laterRefusal: Reason | undefined;
  for (const each of wanted) {
    const ownership = ownershipOfObject(owner, each);
    const release = each.found?.marks.release;
    if (ownership.is === 'Own') own.push(each);
    if (ownership.is !== 'Denied') continue;
    if (release && owner.checkpoint?.releases[releaseKey(release)]) laterRefusal ??= ownership.why;
    else refusal ??= ownership.why;
  }
  const inventory = inventoryOf(owner);
  // helm and Sluice both create namespaces as a side effect, so one that exists is no sign of another's work.
  const isFree = ({ object, found }: WantedObject): boolean => object.kind === 'Namespace' && !found?.marks.foreign;
  const newToAddon = own.filter((each) => !inventory.has(claimOfWanted(each)) && !isFree(each));
  return { own, refusal: refusal ?? refusalToAdopt(owner, newToAddon, maxNamed), laterRefusal };
}

/**
 * Returns whether the addon deletes an object that it no longer wants. It deletes only an object that still has its
 * label.
 */
export function isPruned(owner: AddonOwner, observed: ObservedObject, isWithdrawal: boolean): boolean {
  const { onWithdraw, deleteData } = owner.settings;
  const { object, found } = observed;
  if (!hasAddonLabel(owner, observed) || isObjectWantedByOthers(owner, object) || (holdsData(object) && !deleteData))
    return false;
  if (found?.marks.isAdopted) return onWithdraw === 'Uninstall';
  return !(isWithdrawal && onWithdraw === 'Leave');
}
