// Works out, for one cluster, the order between an upgrade of Kubernetes and the changes that run on some versions only.
import type { ChangeId } from '../../../model/resources/change.ts';
import { excludesVersion } from '../../../model/values/kube-version-range.ts';

/** One range of Kubernetes versions that a revision needs on a cluster. */
export interface VersionLimit {
  readonly range: string;
  readonly release?: string;
  readonly chart?: string;
}

/** A change with limits, on one cluster. */
export interface LimitedChange {
  readonly change: ChangeId;
  /** The limits of what the cluster has, and of what a rollback could still bring back. */
  readonly installed: readonly VersionLimit[];
  /** The limits of the revision that is on its way to the cluster. Without such a revision, this is undefined. */
  readonly coming?: readonly VersionLimit[];
}

/** A limit of a change, and a version that it leaves out. */
export interface Exclusion {
  readonly change: ChangeId;
  readonly limit: VersionLimit;
  readonly version: string;
}

/** Why no order works. */
export type OrderConflict =
  /** What is installed excludes a version, and no revision is coming. */
  | { readonly cause: 'NothingComing'; readonly installed: Exclusion }
  /** What is installed excludes a version, and the coming revision excludes every version before that one. */
  | { readonly cause: 'NoOverlap'; readonly installed: Exclusion; readonly coming: Exclusion }
  /** The coming revision goes first, and then excludes a version. */
  | { readonly cause: 'ComingExcludes'; readonly coming: Exclusion }
  /** The upgrade waits for a change, by `dependsOn` or `after`, that needs the upgrade first. */
  | { readonly cause: 'UpgradeWaits'; readonly coming: Exclusion }
  /** A change that must go first waits, by `dependsOn` or `after`, for a change that cannot go that early. */
  | { readonly cause: 'ChangeWaits'; readonly installed: Exclusion; readonly waitsFor: ChangeId };

export interface KubernetesOrder {
  readonly upgrade: ChangeId;
  /** The cluster's version, and then those that the upgrade goes through. */
  readonly versions: readonly string[];
  /** The changes that must be updated before the upgrade goes to the version that they exclude. */
  readonly before: readonly Exclusion[];
  /** The changes whose coming revision excludes the present version, each with the first version that it allows. */
  readonly after: readonly (Exclusion & { readonly allowed: string })[];
  readonly conflicts: readonly OrderConflict[];
}

export interface OrderInput extends Pick<KubernetesOrder, 'upgrade' | 'versions'> {
  readonly changes: readonly LimitedChange[];
  /** Lists the unfinished changes that a change waits for under `dependsOn` and `after`, directly or not. */
  prerequisitesOf(change: ChangeId): readonly ChangeId[];
}

/** Returns the first of the versions that one of the limits leaves out. */
export function exclusionOf(
  change: ChangeId,
  limits: readonly VersionLimit[],
  versions: readonly string[],
): Exclusion | undefined {
  for (const version of versions) {
    const limit = limits.find(({ range }) => excludesVersion(range, version));
    if (limit) return { change, limit, version };
  }
  return undefined;
}

/** Returns the index of the first version at which a change's coming revision can go, or Infinity if there is none. */
function firstAllowed({ change, coming }: LimitedChange, versions: readonly string[]): number {
  const index = coming ? versions.findIndex((version) => !exclusionOf(change, coming, [version])) : -1;
  return index < 0 ? Infinity : index;
}

function conflictOf(limited: LimitedChange, input: OrderInput): OrderConflict | undefined {
  const { upgrade, versions, changes, prerequisitesOf } = input;
  const { change, coming = [] } = limited;
  const turn = firstAllowed(limited, versions);
  const installed = exclusionOf(change, limited.installed, versions.slice(1));
  const excludedAt = installed ? versions.indexOf(installed.version) : Infinity;
  if (installed && turn >= excludedAt) {
    const tooEarly = exclusionOf(change, coming, versions.slice(excludedAt - 1, excludedAt));
    return tooEarly ? { cause: 'NoOverlap', installed, coming: tooEarly } : { cause: 'NothingComing', installed };
  }
  const overtaken = exclusionOf(change, coming, versions.slice(turn + 1));
  if (overtaken) return { cause: 'ComingExcludes', coming: overtaken };
  const goesSecond = exclusionOf(change, coming, versions.slice(0, 1));
  if (goesSecond && prerequisitesOf(upgrade).includes(change)) return { cause: 'UpgradeWaits', coming: goesSecond };
  if (!installed) return undefined;
  const isTooLate = (other: ChangeId): boolean =>
    other === upgrade ||
    changes.some((each) => each.change === other && each.coming && firstAllowed(each, versions) >= excludedAt);
  const waitsFor = prerequisitesOf(change).find(isTooLate);
  return waitsFor === undefined ? undefined : { cause: 'ChangeWaits', installed, waitsFor };
}

/** Each change goes at the first version that its coming revision allows, and the upgrade waits for it where it must. */
export function orderOf(input: OrderInput): KubernetesOrder {
  const { upgrade, versions, changes } = input;
  const judged = changes.map((limited) => ({ limited, conflict: conflictOf(limited, input) }));
  const sound = judged.flatMap(({ limited, conflict }) => (conflict ? [] : limited));
  return {
    upgrade,
    versions,
    before: sound.flatMap(({ change, installed }) => exclusionOf(change, installed, versions.slice(1)) ?? []),
    after: sound.flatMap((limited) => {
      const exclusion = exclusionOf(limited.change, limited.coming ?? [], versions.slice(0, 1));
      const allowed = versions[firstAllowed(limited, versions)];
      return exclusion && allowed ? { ...exclusion, allowed } : [];
    }),
    conflicts: judged.flatMap(({ conflict }) => conflict ?? []),
  };
}

/** Returns the change whose limits a conflict is about. */
export const changeIn = (conflict: OrderConflict): ChangeId =>
  'installed' in conflict ? conflict.installed.change : conflict.coming.change;

/** Returns whether the ranges alone allow no order, whatever `dependsOn` and `after` say. */
export const isAboutRanges = ({ cause }: OrderConflict): boolean => cause !== 'UpgradeWaits' && cause !== 'ChangeWaits';
