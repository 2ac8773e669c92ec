import { declaredObjects, objectTitleOf, refersTo, releaseKey } from '../../../changes/addon/spec/claims.ts';
import type { ObjectName } from '../../../changes/addon/spec/manifest-source.ts';
import type { AddonSpec } from '../../../changes/addon/spec/schema.ts';
import type { ObservedObject, ReleaseOwner } from '../../../changes/addon/spec/types.ts';
import { hasPlaceholders, substituteIfPossible } from '../../../model/expressions/substitution.ts';
import { acknowledges, because, type Reason } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { handoverBlockerOf } from '../../objects/decide/handover.ts';

type Claimant = ReleaseOwner['claimants'][number];
type ReleaseName = Parameters<typeof releaseKey>[0];

/** Whether an addon may write to something. It has `Ceded` what it no longer asks for, and another has taken. */
export type Ownership = { is: 'Own' } | { is: 'Ceded' } | { is: 'Denied'; why: Reason };

export const addonName = (change: string): string => change.slice(change.indexOf('/') + 1);

const claimsRelease = ({ spec }: Claimant, { name, namespace }: ReleaseName): boolean =>
  spec.helmCharts?.some((chart) => chart.releaseName === name && chart.releaseNamespace === namespace) ?? false;

/** Each of thousands of objects is looked up in every addon, on every cluster, so a spec is indexed once. */
const indexes = new WeakMap<AddonSpec, { byName: Map<string, ObjectName[]>; varying: ObjectName[] }>();

function indexOf(spec: AddonSpec) {
  const index = indexes.get(spec) ?? { byName: new Map<string, ObjectName[]>(), varying: [] as ObjectName[] };
  for (const { object } of indexes.has(spec) ? [] : declaredObjects(spec)) {
    if (hasPlaceholders(object)) index.varying.push(object);
    else index.byName.set(object.name, [...(index.byName.get(object.name) ?? []), object]);
  }
  indexes.set(spec, index);
  return index;
}

export function claimsObject({ spec }: Claimant, object: ObjectName, { cluster }: ReleaseOwner): boolean {
  const { byName, varying } = indexOf(spec);
  const filled = varying.filter(({ kind }) => kind === object.kind).map((each) => substituteIfPossible(each, cluster));
  return [...(byName.get(object.name) ?? []), ...filled].some((declared) => refersTo(declared, object));
}

const others = ({ change, claimants }: ReleaseOwner): Claimant[] => claimants.filter((each) => each.change !== change);

export const isReleaseWantedByOthers = (stake: ReleaseOwner, release: ReleaseName): boolean =>
  others(stake).some((each) => claimsRelease(each, release));

export const isObjectWantedByOthers = (stake: ReleaseOwner, object: ObjectName): boolean =>
  others(stake).some((each) => claimsObject(each, object, stake));

const conflict = (title: string, holder: string): Ownership => ({
  is: 'Denied',
  why: because(
    'Conflict',
    `${title} belongs to ${holder}, and so is left alone. Take it out of one of the two, or give them selectors that do not overlap.`,
  ),
});

/** Of two addons that claim one thing, it stays with the one that has it, or else goes to the older. */
function settle(
  { change }: ReleaseOwner,
  title: string,
  contenders: readonly Claimant[],
  holder: Claimant | undefined,
): Ownership {
  if (!contenders.some((each) => each.change === change)) return holder ? { is: 'Ceded' } : { is: 'Own' };
  const winner = (holder ?? contenders[0])?.change ?? change;
  return winner === change ? { is: 'Own' } : conflict(title, winner);
}

export function ownershipOfRelease(stake: ReleaseOwner, release: ReleaseName): Ownership {
  const contenders = stake.claimants.filter((each) => claimsRelease(each, release));
  const holder = contenders.find(({ checkpoint }) => checkpoint?.releases[releaseKey(release)]);
  return settle(stake, `Release ${releaseKey(release)}`, contenders, holder);
}

function conflictWithRelease(stake: ReleaseOwner, object: ObjectName, release: ReleaseName): Ownership {
  const owner = stake.claimants.find(
    (each) => claimsRelease(each, release) || each.checkpoint?.releases[releaseKey(release)],
  );
  if (owner?.change === stake.change && !claimsRelease(owner, release)) {
    const message = `${objectTitleOf(object)} belongs to release ${releaseKey(release)}, which would be uninstalled only after its successor is healthy. Give the Addon another name as well: the old one then hands the object over.`;
    return { is: 'Denied', why: because('ReleaseInTheWay', message) };
  }
  return conflict(objectTitleOf(object), `release ${releaseKey(release)}${owner ? ` of ${owner.change}` : ''}`);
}

/** Among addons and releases. Whether an object that none of them has may be adopted is for `refusalToAdopt`. */
export function ownershipOfObject(stake: ReleaseOwner, { object, found }: ObservedObject): Ownership {
  const contenders = stake.claimants.filter((each) => claimsObject(each, object, stake));
  const { addon, release } = found?.marks ?? {};
  const isAskedFor = contenders.some(({ change }) => change === stake.change);
  if (release) return isAskedFor ? conflictWithRelease(stake, object, release) : { is: 'Ceded' };
  if (!isAskedFor && addon !== undefined) return addon === addonName(stake.change) ? { is: 'Own' } : { is: 'Ceded' };
  if (contenders.length === 1 && isAskedFor) return { is: 'Own' };
  const holder =
    contenders.find(({ change }) => addonName(change) === addon) ??
    contenders.find(({ checkpoint }) => checkpoint?.objects?.some((each) => refersTo(each, object)));
  return settle(stake, objectTitleOf(object), contenders, holder);
}

/** For objects that Flux, Argo CD or Sveltos has marked as its own. */
export const refusalToTakeOver = (
  { spec }: Pick<ReleaseOwner, 'spec'>,
  observedObjects: readonly ObservedObject[],
  most?: number,
): Reason | undefined =>
  acknowledges(spec, 'ManagedElsewhere') ? undefined : handoverBlockerOf(observedObjects, most);

/** For objects that exist, and that the addon has never had. One that an addon has let go of is free. */
export function refusalToAdopt(
  { spec }: ReleaseOwner,
  observedObjects: readonly ObservedObject[],
  most?: number,
): Reason | undefined {
  const strangers = observedObjects.filter(({ found }) => found && found.marks.addon === undefined);
  const handover = refusalToTakeOver({ spec }, strangers, most);
  if (handover || spec.takeOwnership || acknowledges(spec, 'ObjectExists') || strangers.length === 0) return handover;
  const titles = listNames(
    strangers.map(({ object }) => objectTitleOf(object)),
    strangers.length,
  );
  return because('ObjectExists', `Sluice did not create ${titles}. To adopt what is there, set takeOwnership: true.`);
}

/** For the objects that stand in the way of a chart. */
export function refusalOfObstacles(
  stake: ReleaseOwner,
  obstacles: readonly ObservedObject[],
  most?: number,
): Reason | undefined {
  for (const { object, found } of obstacles) {
    const { addon, release } = found?.marks ?? {};
    const holder = stake.claimants.find(
      (each) => addonName(each.change) === addon && claimsObject(each, object, stake),
    );
    const right = release
      ? conflictWithRelease(stake, object, release)
      : holder && conflict(objectTitleOf(object), `the manifests of ${holder.change}`);
    if (right?.is === 'Denied') return right.why;
  }
  return refusalToAdopt(stake, obstacles, most);
}
