import type { Situation } from '../engine/change-view.ts';
import { hasReached } from '../engine/standing.ts';
import { stoppage, waitsOfStage } from '../engine/waits.ts';
import type { Reason } from '../model/reason.ts';
import type { ClusterReport, WhyReport } from '../model/report.ts';
import { type Runtime, readWorld, requireCluster } from './runtime.ts';
import { clusterReport } from './status.ts';
import { clusterAhead, forecastOf, type Prospect } from './timetable.ts';

/** For each change that concerns a cluster: where it stands, and the whole chain of what it waits for. */
export async function why(runtime: Runtime, cluster: string): Promise<WhyReport> {
  // The rules for one cluster look at the others in its stage, so every Delivery is read.
  const world = await readWorld(runtime);
  requireCluster(world, cluster);
  const now = runtime.clock.now();
  const forecast = forecastOf(runtime, world);
  const changes = world.views().flatMap((view) => {
    const situation = view.situation(cluster, now);
    const rollout = situation?.place.track.ledger.current;
    if (!situation || !rollout || situation.directive.do === 'forget') return [];
    const { track, stage } = situation.place;
    const prospect = { view, track, rollout, forecast, now };
    const pass = track.scope.passes.findIndex(
      (_, index) => !hasReached(situation.standing, rollout.spec.revision, index),
    );
    const { name: _, ...report } = clusterAhead(clusterReport(view, situation, now), pass, prospect);
    return [{ change: view.id, stage: stage.name, ...report, waits: chainOf(situation, report, prospect) }];
  });
  return { cluster, changes };
}

function chainOf(
  { place, standing }: Situation,
  report: Omit<ClusterReport, 'name'>,
  { track, rollout, now }: Prospect,
): Reason[] {
  const { state, reason, message, until } = report;
  const own =
    reason && message && !['Done', 'RolledBack', 'Failed'].includes(state) ? [{ reason, message, until }] : [];
  const { revision } = rollout.spec;
  if (hasReached(standing, revision, track.scope.passes.length - 1) || standing.disabled) return own;
  const stop = stoppage(track, rollout);
  // Which window it will be is for the forecast to say, and so is in `own`.
  const before = track.ledger.revocationOf(revision) ? [] : waitsOfStage(place, standing, rollout, now);
  const chain = [...(stop ? [stop] : []), ...before];
  return [...chain, ...own.filter((each) => !chain.some((link) => link.message === each.message))];
}
