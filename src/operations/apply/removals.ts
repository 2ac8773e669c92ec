import type { ChangeKind } from '../../changes/kind.ts';
import { parseChangeId } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { RemovalReport } from '../../model/reporting/report.ts';
import type { Change, ChangeId } from '../../model/resources/change.ts';
import { isSwitchedOff, killSwitch } from '../../model/resources/switches.ts';

type Cause = RemovalReport['cause'];

function causeOf(kind: ChangeKind, change: Change | undefined, { member, resource }: KnownCluster): Cause | undefined {
  if (!change || change.metadata.deletionTimestamp) return 'Deleted';
  if (isSwitchedOff(resource.metadata, killSwitch(kind.type.plural, change.metadata.name))) return 'SwitchedOff';
  return selects(change.spec.clusterSelector, member) ? undefined : 'SelectorEdited';
}

/** A change as it was before an apply, with the clusters that had it and were to keep it. */
export interface InstalledChange {
  readonly id: ChangeId;
  readonly kind: ChangeKind;
  readonly change: Change;
  readonly clusters: readonly string[];
}

/** Returns the changes that an apply could withdraw from a cluster. The result stays as it is when the cache changes. */
export function installedChanges(kinds: readonly ChangeKind[], cache: Cache): InstalledChange[] {
  return cache.views().flatMap((view) => {
    const { id, change } = view;
    if (!change || view.scopeStates().some(({ scope }) => scope.prune === false)) return [];
    const { kind } = parseChangeId(kinds, id);
    const clusters = [...view.deliveries].flatMap(([name, { status }]) => {
      const cluster = cache.clusters.get(name);
      const isInstalled = status?.wanted !== undefined && status.wanted.intent !== 'Withdraw';
      return cluster && isInstalled && !causeOf(kind, change, cluster) ? name : [];
    });
    return { id, kind, change, clusters };
  });
}

/** Returns all that clusters had before an apply, and will lose under the resources in `after`. */
export const removalsSince = (installed: readonly InstalledChange[], after: Cache): RemovalReport[] =>
  installed.flatMap((each) => removalsOfChange(each, after));

function removalsOfChange({ id, kind, change: was, clusters }: InstalledChange, after: Cache): RemovalReport[] {
  const is = after.view(id).change;
  const byCause = new Map<Cause, string[]>();
  for (const name of clusters) {
    const cluster = after.clusters.get(name);
    // A cluster that is deleted is only forgotten, and keeps what it has.
    if (!cluster) continue;
    const cause = causeOf(kind, is, cluster) ?? 'PartsDropped';
    const key = cause === 'SelectorEdited' && !selects(was.spec.clusterSelector, cluster.member) ? 'Relabelled' : cause;
    if (!byCause.get(key)?.push(name)) byCause.set(key, [name]);
  }
  const claimsOf = (change?: Change) => (change && kind.type.claims?.(change.spec).map(({ what }) => what)) ?? [];
  const kept = new Set(claimsOf(is));
  return [...byCause].flatMap(([cause, names]) => {
    const parts = claimsOf(was).filter((what) => cause !== 'PartsDropped' || !kept.has(what));
    return cause === 'PartsDropped' && parts.length === 0 ? [] : { change: id, cause, parts, clusters: names.sort() };
  });
}
