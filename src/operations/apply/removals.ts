import type { ChangeKind } from '../../changes/kind.ts';
import { parseChangeId } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { RemovalReport } from '../../model/reporting/report.ts';
import type { Change } from '../../model/resources/change.ts';
import { isSwitchedOff, killSwitch } from '../../model/resources/switches.ts';

type Cause = RemovalReport['cause'];

function causeOf(kind: ChangeKind, change: Change | undefined, { member, resource }: KnownCluster): Cause | undefined {
  if (!change || change.metadata.deletionTimestamp) return 'Deleted';
  if (isSwitchedOff(resource.metadata, killSwitch(kind.type.plural, change.metadata.name))) return 'SwitchedOff';
  return selects(change.spec.clusterSelector, member) ? undefined : 'SelectorEdited';
}

function removalsOfChange(kind: ChangeKind, view: ChangeView, before: Cache, after: Cache): RemovalReport[] {
  const [was, is] = [view.change, after.view(view.id).change];
  if (!was || view.scopeStates().some(({ scope }) => scope.permanent)) return [];
  const byCause = new Map<Cause, string[]>();
  for (const [name, { status }] of view.deliveries) {
    const [old, next] = [before.clusters.get(name), after.clusters.get(name)];
    // A cluster that is deleted is only forgotten, and keeps what it has.
    if (!old || !next || !status?.wanted || status.wanted.intent === 'Withdraw' || causeOf(kind, was, old)) continue;
    const cause = causeOf(kind, is, next) ?? 'PartsDropped';
    const key = cause === 'SelectorEdited' && !selects(was.spec.clusterSelector, next.member) ? 'Relabelled' : cause;
    byCause.set(key, [...(byCause.get(key) ?? []), name]);
  }
  const claimsOf = (change?: Change) => (change && kind.type.claims?.(change.spec).map(({ what }) => what)) ?? [];
  const kept = new Set(claimsOf(is));
  return [...byCause].flatMap(([cause, clusters]) => {
    const parts = claimsOf(was).filter((what) => cause !== 'PartsDropped' || !kept.has(what));
    return cause === 'PartsDropped' && parts.length === 0
      ? []
      : { change: view.id, cause, parts, clusters: clusters.sort() };
  });
}

/** All that clusters have in one world, and would lose in the other. */
export const removalsBetween = (kinds: readonly ChangeKind[], before: Cache, after: Cache): RemovalReport[] =>
  before.views().flatMap((view) => removalsOfChange(parseChangeId(kinds, view.id).kind, view, before, after));
