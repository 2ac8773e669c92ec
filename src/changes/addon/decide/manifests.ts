import { describeDrift, needOfUnrepaired, toRepair } from '../../../helm/release/decide/drift.ts';
import {
  addonName,
  isObjectWantedByOthers,
  ownershipOfObject,
  refusalToAdopt,
} from '../../../helm/release/decide/ownership.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { isRollback } from '../plan-rollback.ts';
import { objectClaim, objectTitleOf, releaseKey } from '../spec/claims.ts';
import { objectNameOf } from '../spec/manifest-source.ts';
import type {
  AddonAction,
  AddonRequest,
  AppliedObject,
  Need,
  ObservedManifests,
  ObservedObject,
  ReleaseOwner,
} from '../spec/types.ts';
import { holdsData, isDefinition, isFoundation } from './order.ts';

type Wanted = ObservedManifests['wanted'][number];

export const titlesOf = (objects: readonly ObservedObject[]): string =>
  listNames(
    objects.map(({ object }) => objectTitleOf(object)),
    objects.length,
    3,
  );

const isOwn = ({ change }: ReleaseOwner, { found }: ObservedObject): boolean =>
  found?.marks.addon === addonName(change);

const appliedBy = ({ checkpoint }: ReleaseOwner): Map<string, AppliedObject> =>
  new Map(checkpoint?.objects?.map((each) => [objectClaim(each), each]));

const claimOf = ({ desired }: Wanted): string => objectClaim(objectNameOf(desired.manifest));

/** Which of the wanted objects the addon may write to, and why not the others. */
export function rightsTo(stake: ReleaseOwner, wanted: readonly Wanted[], most?: number) {
  const applied = appliedBy(stake);
  const own: Wanted[] = [];
  let refusal: Reason | undefined;
  /** A release of the same addon has the object, and may yet give it up. */
  let laterRefusal: Reason | undefined;
  for (const each of wanted) {
    const right = ownershipOfObject(stake, each);
    const release = each.found?.marks.release;
    if (right.is === 'Own') own.push(each);
    if (right.is !== 'Denied') continue;
    if (release && stake.checkpoint?.releases[releaseKey(release)]) laterRefusal ??= right.why;
    else refusal ??= right.why;
  }
  // Namespaces are made on the side, by helm and by Sluice, so one that exists is no sign of another's work.
  const isFree = ({ object, found }: Wanted): boolean => object.kind === 'Namespace' && !found?.marks.foreign;
  refusal ??= refusalToAdopt(
    stake,
    own.filter((each) => !applied.has(claimOf(each)) && !isFree(each)),
    most,
  );
  return { own, refusal, laterRefusal };
}

/** Those that were not applied as they are now desired. One that has run and removed itself is not run again. */
export function staleOf(stake: ReleaseOwner, objects: readonly Wanted[]): Wanted[] {
  const applied = appliedBy(stake);
  return objects.filter((each) => {
    const { found, desired } = each;
    return found
      ? !isOwn(stake, each) || found.marks.digest !== desired.digest
      : applied.get(claimOf(each))?.ran !== desired.digest;
  });
}

/** What becomes of an object that the addon no longer has. Only one that still bears its label is ever deleted. */
export function fateOfObject(stake: ReleaseOwner, observed: ObservedObject, isWithdrawal: boolean): 'Delete' | 'Leave' {
  const { onWithdraw, deleteData } = stake.spec;
  const { object, found } = observed;
  if (!isOwn(stake, observed) || isObjectWantedByOthers(stake, object) || (holdsData(object) && !deleteData))
    return 'Leave';
  if (found?.marks.isAdopted) return onWithdraw === 'Uninstall' ? 'Delete' : 'Leave';
  return isWithdrawal && onWithdraw === 'Leave' ? 'Leave' : 'Delete';
}

/** The steps of an addon's manifests, which `decide` places around its releases. */
export interface ObjectPlan {
  readonly beforeReleases: readonly Need[];
  readonly afterReleases: readonly Need[];
  /** After the releases that are no longer wanted have gone. */
  readonly last: readonly Need[];
  /** No longer the addon's, and still there. */
  readonly left: readonly ObservedObject[];
  /** What is to be remembered as applied, once `action` is about to be taken. */
  inventory(action: AddonAction | undefined): AppliedObject[];
}

/** `isSettled` says that this target was reached with these inputs, so that whatever differs is drift. */
export function planObjects(
  request: AddonRequest,
  { wanted, unwanted, health }: ObservedManifests,
  isSettled: boolean,
): ObjectPlan {
  const { own: all, refusal, laterRefusal } = rightsTo(request, wanted);
  // An older CRD could drop fields or versions that stored objects use, so a rollback leaves CRDs as they are.
  const own = all.filter(({ object, found }) => !(isRollback(request) && found && isDefinition(object)));
  const due = new Set([...(isSettled ? [] : staleOf(request, own)), ...toRepair(request, own)]);
  // An object that another addon had is its own again when that addon lets go.
  for (const each of own) if (each.found?.marks.addon && !isOwn(request, each)) due.add(each);
  const writable = own.filter((each) => due.has(each) && !each.found?.isTerminating);
  const doomed = unwanted.filter(
    (each) => each.found && fateOfObject(request, each, request.target.intent === 'Withdraw') === 'Delete',
  );
  const foundations = <Seen extends ObservedObject>(objects: Seen[], is: boolean) =>
    objects.filter(({ object }) => isFoundation(object) === is);
  const consent = (why: Reason | undefined): Need[] => (why ? [{ need: 'consent', why }] : []);
  const applied = appliedBy(request);
  return {
    beforeReleases: [...consent(refusal), applying(foundations(writable, true), isSettled)],
    afterReleases: [applying(foundations(writable, false), isSettled), pruning(foundations(doomed, false))],
    last: [
      ...consent(laterRefusal),
      pruning(foundations(doomed, true)),
      own.length > 0 ? needOfUnrepaired(request, own, health) : { need: 'nothing' },
    ],
    left: unwanted.filter((each) => isOwn(request, each) && !doomed.includes(each)),
    inventory(action) {
      const intended = new Set(action?.verb === 'apply' ? action.objects : []);
      const kept = wanted.filter(
        (each) => applied.has(claimOf(each)) || intended.has(each) || (!refusal && isOwn(request, each)),
      );
      return [
        ...kept.map((each) => ({ ...applied.get(claimOf(each)), ...objectNameOf(each.desired.manifest) })),
        ...doomed.toReversed().map(({ object }) => object),
      ];
    },
  };
}

function applying(objects: readonly Wanted[], isSettled: boolean): Need {
  if (objects.length === 0) return { need: 'nothing' };
  const description = `${isSettled ? 'Repairing' : 'Applying'} ${titlesOf(objects)}`;
  return {
    need: 'action',
    action: { verb: 'apply', objects },
    description,
    drift: isSettled ? describeDrift(objects) : undefined,
  };
}

/** A custom resource must be gone before the controller that finalizes it is uninstalled. */
function pruning(doomed: readonly ObservedObject[]): Need {
  const objects = doomed.filter(({ found }) => !found?.isTerminating);
  if (objects.length > 0)
    return { need: 'action', action: { verb: 'prune', objects }, description: `Deleting ${titlesOf(objects)}` };
  return doomed.length > 0
    ? { need: 'patience', message: `Waiting for ${titlesOf(doomed)} to be gone.` }
    : { need: 'nothing' };
}
