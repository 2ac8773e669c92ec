// Works out which changes and clusters a plan is about.
import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { obstacleTo } from '../../engine/clusters/locks.ts';
import { mayReadSecret } from '../../engine/edits/secret-keys.ts';
import type { PlanReport, RolloutReport } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { fleetLabel } from '../../model/resources/fleet.ts';
import { prerequisitesOf } from '../../model/resources/order.ts';
import { targetClustersOf } from './comparison.ts';

/** The changes that a plan compares, each with its clusters. Undefined stands for all of them. */
export type PlanScope = ReadonlyMap<ChangeId, ReadonlySet<string> | undefined>;

export const covers = (scope: PlanScope, change: ChangeId, cluster: string): boolean =>
  scope.has(change) && (scope.get(change)?.has(cluster) ?? true);

/**
 * Returns what the files change: each change that is edited, or whose Sequence or Secrets are, and on an edited cluster
 * every change. Files that change nothing are planned for what their changes have yet to do. `full` covers everything.
 */
export function scopeOf(
  cache: Cache,
  resources: PlanReport['resources'],
  { kinds, now, full }: { kinds: readonly ChangeKind[]; now: number; full?: boolean },
): PlanScope {
  const edited = resources.filter(({ result }) => result !== 'unchanged');
  const namesOf = (kind: string, among = edited) =>
    new Set(among.flatMap((each) => (each.kind === kind ? each.name : [])));
  const [clusters, fleets, policies] = [namesOf('Cluster'), namesOf('Fleet'), namesOf('MaintenancePolicy')];
  for (const { name, labels, maintenancePolicy = '' } of cache.clusters.members())
    if (fleets.has(labels[fleetLabel] ?? '') || policies.has(maintenancePolicy)) clusters.add(name);
  const [sequences, secrets] = [namesOf('Sequence'), [...namesOf('Secret')]];
  const isWhole = (view: ChangeView): boolean => {
    const { kind, name } = parseChangeId(kinds, view.id);
    return (
      namesOf(kind.type.kind, edited.length > 0 ? edited : resources).has(name) ||
      sequences.has(view.change?.spec.sequence ?? '') ||
      [...view.rollouts.values()].some(({ spec }) => secrets.some((secret) => mayReadSecret(spec, secret)))
    );
  };
  const scope = new Map<ChangeId, ReadonlySet<string> | undefined>();
  for (const view of cache.views()) {
    if (full || isWhole(view)) scope.set(view.id, undefined);
    else if (clusters.size > 0 && targetClustersOf(view, now, clusters).length > 0) scope.set(view.id, clusters);
  }
  return scope;
}

/** Returns, for each change of the plan that has work to do, the unfinished changes that it waits for. */
export function holdUpsOf(
  cache: Cache,
  scope: PlanScope,
  rollouts: readonly RolloutReport[],
  { now, together }: { now: number; together: { awaitedBy(change: ChangeId): ChangeId[] } },
): PlanReport['holdUps'] {
  const unfinished = new Set(rollouts.flatMap(({ change, state }) => (state === 'Done' ? [] : change)));
  const waiting = new Set([...scope.keys()].filter((change) => unfinished.has(change)));
  const holdUps: PlanReport['holdUps'] = [];
  // A change that holds one up may itself be held up, so the set grows while it is read.
  for (const change of waiting) {
    const by = [...new Set([...awaitedBy(cache.view(change), now), ...together.awaitedBy(change)])]
      .filter((each) => unfinished.has(each))
      .sort();
    for (const each of by) waiting.add(each);
    if (by.length > 0) holdUps.push({ change, by });
  }
  return holdUps;
}

function awaitedBy(view: ChangeView, now: number): ChangeId[] {
  const open = targetClustersOf(view, now).flatMap(({ cluster, finished }) => (finished ? [] : cluster.name));
  const lockHolders = view.deliveryContexts(open, now).flatMap(({ cluster, placement, facts }) => {
    const request = view.lockRequest(cluster.member.name, placement, facts);
    return obstacleTo(request, request.needsNodeLock ? 'Nodes' : 'Workloads')?.change ?? [];
  });
  return [...prerequisitesOf(view.id, view.change?.spec).map(({ id }) => id), ...lockHolders];
}
