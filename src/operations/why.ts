import type { Situation } from '../engine/change-view.ts';
import { hasReached } from '../engine/standing.ts';
import { stoppage, waitsOf } from '../engine/waits.ts';
import type { Reason } from '../model/reason.ts';
import type { ClusterReport, WhyReport } from '../model/report.ts';
import { type Runtime, readWorld, requireCluster } from './runtime.ts';
import { clusterReport } from './status.ts';

/** For each change that concerns a cluster: where it stands, and the whole chain of what it waits for. */
export async function why(runtime: Runtime, cluster: string): Promise<WhyReport> {
  // The rules for one cluster look at the others in its stage, so every Delivery is read.
  const world = await readWorld(runtime);
  requireCluster(world, cluster);
  const now = runtime.clock.now();
  const changes = world.views().flatMap((view) => {
    const situation = view.situation(cluster, now);
    if (!situation || situation.directive.do === 'forget') return [];
    const { name: _, ...report } = clusterReport(view, situation, now);
    return [{ change: view.id, stage: situation.place.stage.name, ...report, waits: chainOf(situation, report, now) }];
  });
  return { cluster, changes };
}

function chainOf(
  { place, standing }: Situation,
  { state, reason, message, until }: Omit<ClusterReport, 'name'>,
  now: number,
): Reason[] {
  const { track } = place;
  const { current } = track.ledger;
  const own =
    reason && message && !['Done', 'RolledBack', 'Failed'].includes(state) ? [{ reason, message, until }] : [];
  if (!current || hasReached(standing, current.spec.revision, track.scope.passes.length - 1)) return own;
  const stop = stoppage(track, current);
  const isOver = track.ledger.revocationOf(current.spec.revision) !== undefined;
  const chain = [...(stop ? [stop] : []), ...(isOver ? [] : waitsOf(place, standing, current, { now }))];
  return [...chain, ...own.filter((each) => !chain.some((link) => link.message === each.message))];
}
