import { type Situation, situationOn } from '../../engine/cache/change-view.ts';
import { earlierStep, stoppage, waitsOfStage } from '../../engine/rollout/waits.ts';
import { byName } from '../../engine/state/cohorts.ts';
import { hasReached, takesPart } from '../../engine/state/delivery-facts.ts';
import type { Track } from '../../engine/state/scope-state.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { ClusterReport, WhyReport } from '../../model/reporting/report.ts';
import { type Runtime, readWorld, requireCluster } from '../runtime/runtime.ts';
import { clusterReport } from './status.ts';
import { clusterAhead, forecastOf, type Prospect } from './timetable.ts';

/** For each change that concerns a cluster: where it stands, and the whole chain of what it waits for. */
export async function why(runtime: Runtime, cluster: string): Promise<WhyReport> {
  // The rules for one cluster look at the others in its stage, so every Delivery is read.
  const world = await readWorld(runtime);
  requireCluster(world, cluster);
  const forecast = await forecastOf(runtime, world);
  const now = runtime.clock.now();
  const changes = world.views().flatMap((view) => {
    const whole = view.situation(cluster, now);
    if (!whole || whole.directive.do === 'forget') return [];
    const track = trackToExplain(whole);
    const rollout = track.ledger.current;
    if (!rollout) return [];
    const situation = track.edit ? situationOn(track, whole, now) : whole;
    const prospect = { view, track, rollout, forecast, now };
    const pass = track.scope.passes.findIndex(
      (_, index) => !hasReached(situation.standing, rollout.spec.revision, index),
    );
    const { name: _, ...report } = clusterAhead(
      { ...clusterReport(situation, now), revision: clusterReport(whole, now).revision },
      pass,
      prospect,
    );
    return [
      {
        change: view.id,
        scope: track.scope.name,
        stage: whole.place.stage.name,
        ...report,
        waits: chainOf(situation, report, prospect),
      },
    ];
  });
  return { cluster, changes };
}

/** The track of the newest edit that the cluster has yet to finish, or else that of its revisions. */
function trackToExplain({ place: { track }, standing: whole }: Situation): Track {
  const isUnfinished = (each: Track): boolean => {
    const [revision, standing] = [each.ledger.current?.spec.revision, each.seen(whole)];
    return revision !== undefined && takesPart(standing, revision) && !hasReached(standing, revision, 0);
  };
  return track.edits.findLast(isUnfinished) ?? track;
}

function chainOf({ place, standing }: Situation, report: Omit<ClusterReport, 'name'>, prospect: Prospect): Reason[] {
  const { track, rollout, now } = prospect;
  const { state, reason, message, until } = report;
  const own =
    reason && message && !['Done', 'RolledBack', 'Failed'].includes(state) ? [{ reason, message, until }] : [];
  const { revision } = rollout.spec;
  if (hasReached(standing, revision, track.scope.passes.length - 1) || standing.disabled) return own;
  const stop = stoppage(track, rollout);
  // Which window it will be is for the forecast to say, and so is in `own`.
  const before = track.ledger.revocationOf(revision)
    ? []
    : waitsOfStage(place, standing, rollout, { now, describe: inDetail(prospect), naming: byName });
  const chain = [...(stop ? [stop] : []), ...before];
  return [...chain, ...own.filter((each) => !chain.some((link) => link.message.startsWith(each.message)))];
}

/** Adds what holds an earlier stage, and when it is expected to pass. A Delivery leaves these out, since they keep changing. */
function inDetail({ rollout, forecast }: Prospect): typeof earlierStep {
  return (track, step, record) => {
    const wait = earlierStep(track, step, record);
    const isHeld = record?.start !== undefined && record.state !== 'Halted' && !wait.until && !rollout.spec.paused;
    const expected = forecast
      .stages(rollout)
      .find(({ name, pass }) => name === step.stage.name && pass === step.pass.name);
    return {
      ...wait,
      message: isHeld ? `${wait.message} ${record.message}` : wait.message,
      until: wait.until ?? expected?.end,
    };
  };
}
