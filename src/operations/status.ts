import { parseChangeId } from '../changes/kind.ts';
import type { ChangeView, Situation } from '../engine/change-view.ts';
import type { Forecast } from '../engine/forecast.ts';
import { layoutProblem } from '../engine/layout-problem.ts';
import { stateOf } from '../engine/ledger.ts';
import { heldRemovals } from '../engine/removal.ts';
import { statusAsRead } from '../engine/rollout.ts';
import { hasReached, takesPart } from '../engine/standing.ts';
import type { Track } from '../engine/track.ts';
import type { World } from '../engine/world.ts';
import type { ChangeId } from '../model/change.ts';
import { selectorOfPath } from '../model/fleet-path.ts';
import { type Finding, reasonOf } from '../model/reason.ts';
import type { ClusterReport, RolloutReport, StatusReport } from '../model/report.ts';
import type { Rollout } from '../model/rollout.ts';
import { selects } from '../model/selector.ts';
import { listNames } from '../model/wording.ts';
import { longPauses } from './pauses.ts';
import { type Runtime, readWorld, viewOf } from './runtime.ts';
import { forecastOf, withForecast } from './timetable.ts';

export async function status(runtime: Runtime, change?: ChangeId, fleet?: string): Promise<StatusReport> {
  // Even one change waits for others: its dependencies, and whoever holds a cluster.
  const world = await readWorld(runtime);
  const now = runtime.clock.now();
  const only = change === undefined ? undefined : viewOf(runtime, world, change);
  const whole = statusOf(world, now, { only, forecast: forecastOf(runtime, world) });
  const report = fleet === undefined ? whole : narrowed(whole, world, fleet);
  report.findings.push(...reminders(runtime, world, report));
  const needsDriver = report.rollouts.some(({ state }) => ['Pending', 'Progressing', 'RollingBack'].includes(state));
  if (needsDriver && !(await runtime.store.lockHolder())) {
    report.findings.push({ severity: 'Info', code: 'NotDriven', message: 'Nothing is driving. To go on: sluice run' });
  }
  return report;
}

function reminders({ kinds }: Runtime, world: World, { rollouts }: StatusReport): Finding[] {
  return [...new Set(rollouts.map(({ change }) => change))].flatMap((id) => {
    const { kind } = parseChangeId(kinds, id);
    const spec = world.view(id).change?.spec;
    if (!spec || !kind.reminders) return [];
    const clusters = world.clusters.members().filter((member) => selects(spec.clusterSelector, member));
    return kind.reminders(spec, clusters).map((finding) => ({ ...finding, object: id }));
  });
}

/** Stages keep the state that they have over all their clusters, since that is what decides. */
function narrowed({ rollouts, findings }: StatusReport, { clusters }: World, fleet: string): StatusReport {
  const selector = selectorOfPath(fleet, clusters.fleets());
  const members = new Set(clusters.members().flatMap((member) => (selects(selector, member) ? member.name : [])));
  const own = rollouts
    .map((rollout) => ({
      ...rollout,
      stages: rollout.stages.map((stage) => ({
        ...stage,
        clusters: stage.clusters.filter(({ name }) => members.has(name)),
      })),
    }))
    .filter(({ stages }) => stages.some((stage) => stage.clusters.length > 0));
  return { rollouts: own, findings: findings.filter(({ cluster }) => cluster === undefined || members.has(cluster)) };
}

function removalFindings(view: ChangeView, forecast: Forecast | undefined): Finding[] {
  const held = forecast?.heldRemovals(view.id) ?? heldRemovals(view);
  const message = `Relabelling takes it off too many clusters within a day, so these keep it: ${listNames(held, held.length, 20)}. Correct their labels, or: sluice approve ${view.id} --removals`;
  return held.length > 0 ? [{ severity: 'Warning', code: 'RemovalAwaitingApproval', object: view.id, message }] : [];
}

/** Each change's newest rollouts, and the older ones that are still at work. */
export function statusOf(
  world: World,
  now: number,
  { only, forecast }: { only?: ChangeView; forecast?: Forecast } = {},
): StatusReport {
  const views = only ? [only] : world.views().filter(({ change }) => change);
  const rollouts = views.flatMap((view) =>
    view.tracks().flatMap((track) => {
      const { rollouts, current, newest } = track.ledger;
      const live = rollouts.filter((each) => each === current || each === newest || stateOf(each) === 'RollingBack');
      return live.reverse().map((rollout) => {
        const report = rolloutReport(view, track, rollout, now);
        return forecast ? withForecast(report, { view, track, rollout, forecast, now }) : report;
      });
    }),
  );
  const pause = world.pauseAll();
  const paused: Finding[] = pause ? [{ severity: 'Warning', code: pause.reason, message: pause.message }] : [];
  return {
    rollouts,
    findings: [
      ...paused,
      ...(only ? [] : clusterFindings(world)),
      ...longPauses(world, views, now),
      ...views.flatMap(obstacles),
      ...views.flatMap((view) => removalFindings(view, forecast)),
      ...rollouts.flatMap(remarks),
    ],
  };
}

function rolloutReport(view: ChangeView, track: Track, rollout: Rollout, now: number): RolloutReport {
  const { change, revision, scope, summary } = rollout.spec;
  const read = statusAsRead(track, rollout, now);
  const stages = track.steps.map(({ stage, pass, passIndex }) => {
    const record = read.stages.find((each) => each.name === stage.name && each.pass === pass.name);
    const names = [...track.clustersIn(stage).where((standing) => takesPart(standing, revision))].sort();
    const clusters = names
      .flatMap((name) => view.situation(name, now) ?? [])
      .map((situation) => {
        const report = clusterReport(view, situation, now);
        const isPastPass =
          passIndex < track.scope.passes.length - 1 && hasReached(situation.standing, revision, passIndex);
        return isPastPass ? { ...report, state: 'Done' as const, ...reasonOf(undefined) } : report;
      });
    const { state = 'Pending', start, end } = record ?? {};
    return { name: stage.name, pass: pass.name, state, start, end, ...reasonOf(record), clusters };
  });
  return { change, revision, scope, summary, state: read.state, ...reasonOf(read), stages };
}

export function clusterReport(view: ChangeView, situation: Situation, now: number): ClusterReport {
  const shown = view.presented(situation, situation.status, now);
  const { wanted, work, units = [] } = shown;
  const period = shown.state === 'Waiting' ? {} : { start: work?.start, end: work?.end };
  return {
    name: situation.cluster.member.name,
    state: shown.state,
    revision: wanted?.revision,
    ...period,
    ...reasonOf(shown),
    units,
  };
}

/** What keeps a change from having the rollout that it should. */
function obstacles(view: ChangeView): Finding[] {
  const { change, id } = view;
  if (!change) return [];
  const refusal = view.needsRevision() && change.status?.reason === 'RevisionRefused' ? change.status : undefined;
  const { reason, message } = layoutProblem(view) ?? reasonOf(refusal);
  return reason && message ? [{ severity: 'Blocker', code: reason, object: id, message }] : [];
}

/** What a state of Done would otherwise hide. */
function remarks({ change, stages }: RolloutReport): Finding[] {
  return stages.flatMap((stage) => {
    const warned = stage.state === 'Done' ? [{ ...stage, name: undefined }, ...stage.clusters] : [];
    return warned.flatMap(({ name, state, reason, message }): Finding[] => {
      const isNotable =
        ['Done', 'Failed', 'RolledBack'].includes(state) && reason !== undefined && message !== undefined;
      return isNotable ? [{ severity: 'Warning', code: reason, cluster: name, object: change, message }] : [];
    });
  });
}

/** Where a maintenance policy could not be projected as it is, or Sluice's account is not as it should be. */
const clusterFindings = ({ clusters }: World): Finding[] =>
  clusters.names().flatMap((cluster) => {
    const { projected, credential } = clusters.get(cluster)?.resource.status ?? {};
    return [...(projected?.findings ?? []), ...(credential?.findings ?? [])].map((each) => ({ ...each, cluster }));
  });
