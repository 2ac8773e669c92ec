import { parseChangeId } from '../../changes/kind.ts';
import type { World } from '../../engine/cache/cache.ts';
import { type ChangeView, type Situation, situationOn } from '../../engine/cache/change-view.ts';
import { heldRemovals } from '../../engine/delivery/removal.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { Step } from '../../engine/kind/scope.ts';
import { isVacant } from '../../engine/policies/entry.ts';
import { statusAsRead } from '../../engine/rollout/advance.ts';
import { hasReached, takesPart } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { Track } from '../../engine/state/scope-state.ts';
import { noticeFor, shownAs } from '../../engine/status/delivery-state.ts';
import { layoutProblem } from '../../engine/status/layout-problem.ts';
import { selects } from '../../model/expressions/selector.ts';
import { because, type Finding, reasonOf } from '../../model/reporting/reason.ts';
import type { ClusterReport, RolloutReport, StatusReport } from '../../model/reporting/report.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { type Runtime, readWorld, viewOf } from '../runtime/runtime.ts';
import { clustersMatching } from '../runtime/selection.ts';
import { longPauses } from './pauses.ts';
import { forecastOf, type Subject, withForecast } from './timetable.ts';

/** With `among`, only those clusters are listed. The findings are then theirs, and those about no one cluster. */
export async function status(
  runtime: Runtime,
  change?: ChangeId,
  fleet?: string,
  among?: readonly string[],
): Promise<StatusReport> {
  // Even one change waits for others: its dependencies, and whoever holds a cluster.
  const world = await readWorld(runtime);
  const forecast = await forecastOf(runtime, world, { needed: true });
  const now = runtime.clock.now();
  const only = change === undefined ? undefined : viewOf(runtime, world, change);
  const members = fleet === undefined ? undefined : clustersMatching(world, { fleet });
  const listed = among ?? members;
  const whole = statusOf(world, now, { only, forecast, among: listed });
  const names = listed && new Set(listed);
  // Stages keep the state that they have over all their clusters, since that is what decides.
  const report = {
    rollouts: whole.rollouts.filter((each) => !members || reaches(world.view(each.change), each, members, now)),
    findings: whole.findings.filter(({ cluster }) => cluster === undefined || (names?.has(cluster) ?? true)),
  };
  report.findings.push(...reminders(runtime, world, report));
  const needsDriver = report.rollouts.some(({ state }) => ['Pending', 'Progressing', 'RollingBack'].includes(state));
  if (needsDriver && !(await runtime.store.lockHolder())) {
    report.findings.push({ severity: 'Info', code: 'NotDriven', message: 'Nothing is driving. To go on: sluice run' });
  }
  return report;
}

/** Whether a rollout goes to any of the clusters. */
export const reaches = (
  view: ChangeView,
  { scope, revision }: { scope: string; revision: number },
  clusters: readonly string[],
  now: number,
): boolean =>
  clusters.some((name) => {
    const situation = view.situation(name, now);
    const track = situation?.place.track;
    if (!situation || track?.scope.name !== scope) return false;
    const own = track.edits.find(({ edit }) => edit?.spec.revision === revision) ?? track;
    return takesPart(own.seen(situation.standing), revision);
  });

function reminders({ kinds }: Runtime, world: World, { rollouts }: StatusReport): Finding[] {
  return [...new Set(rollouts.map(({ change }) => change))].flatMap((id) => {
    const { kind } = parseChangeId(kinds, id);
    const spec = world.view(id).change?.spec;
    if (!spec || !kind.reminders) return [];
    const clusters = world.clusters.members().filter((member) => selects(spec.clusterSelector, member));
    return kind.reminders(spec, clusters).map((finding) => ({ ...finding, object: id }));
  });
}

function removalFindings(view: ChangeView, forecast: Forecast | undefined): Finding[] {
  const held = forecast?.heldRemovals(view.id) ?? heldRemovals(view);
  const message = `Relabelling takes it off too many clusters within a day, so these keep it: ${listNames(held, held.length, 20)}. Correct their labels, or: sluice approve ${view.id} --removals`;
  return held.length > 0 ? [{ severity: 'Warning', code: 'RemovalAwaitingApproval', object: view.id, message }] : [];
}

/** A scope's newest rollouts, and the older ones that are still at work, newest first. A vacant scope shows only if all are. */
export function liveRollouts(track: Track): Rollout[] {
  const { rollouts, current, newest } = track.ledger;
  if (track.edit) return isLiveEdit(track) ? [track.edit] : [];
  const isEmpty = (each: Track): boolean => each.ledger.newest !== undefined && isVacant(each, each.ledger.newest);
  if (isEmpty(track) && !track.surroundings.siblings().every(isEmpty)) return [];
  return rollouts.filter((each) => each === current || each === newest || stateOf(each) === 'RollingBack').reverse();
}

/** An edit is shown until it is done everywhere. The change's newest rollout is shown even then, if it affects a cluster. */
function isLiveEdit(track: Track): boolean {
  const { edit, base, ledger } = track;
  if (!edit || !ledger.current) return edit !== undefined && stateOf(edit) === 'RollingBack';
  const { revision } = edit.spec;
  const clusters = track.concerned(revision);
  if (clusters.size === 0) return false;
  const isDone = stateOf(edit) === 'Done' && !edit.spec.rollback;
  return !isDone || base?.edits.at(-1) === track || clusters.where((each) => !hasReached(each, revision, 0)).size > 0;
}

export function statusOf(
  world: World,
  now: number,
  { only, forecast, among }: { only?: ChangeView; forecast?: Forecast; among?: readonly string[] } = {},
): StatusReport {
  const views = only ? [only] : world.views().filter(({ change }) => change);
  const rollouts = views.flatMap((view) =>
    view.allTracks().flatMap((track) =>
      liveRollouts(track).map((rollout) => {
        const report = rolloutReportOf({ view, track, rollout }, now, among);
        return forecast ? withForecast(report, { view, track, rollout, forecast, now }) : report;
      }),
    ),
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
      ...rollouts.flatMap(remarks).filter(isFirstOfItsKind()),
    ],
  };
}

/** With `among`, which is sorted, its stages list only those clusters. */
export function rolloutReportOf(subject: Subject, now: number, among?: readonly string[]): RolloutReport {
  const { view, track, rollout } = subject;
  const { change, revision, scope, summary } = rollout.spec;
  const read = statusAsRead(track, rollout, now);
  const stages = track.steps.map((step) => {
    const { stage, pass } = step;
    const record = read.stages.find((each) => each.name === stage.name && each.pass === pass.name);
    const roster = track.roster(stage);
    const clusters = view
      .situations(among?.filter((name) => roster.cohortOf(name)) ?? [...track.clustersIn(stage)].sort(), now)
      .filter(({ standing }) => takesPart(track.seen(standing), revision))
      .map((situation) => clusterInStep(subject, step, situation, now));
    const { state = 'Pending', start, end } = record ?? {};
    return { name: stage.name, pass: pass.name, state, start, end, ...reasonOf(record), clusters };
  });
  const conditions = track.scope.narrator?.ofRollout(track, rollout, read);
  return { change, revision, scope, summary, state: read.state, ...reasonOf(read), conditions, stages };
}

export function clusterInStep(subject: Subject, { passIndex }: Step, whole: Situation, now: number): ClusterReport {
  const { track, rollout } = subject;
  const situation = situationOn(track, whole, now);
  const report = { ...clusterReport(situation, now), revision: revisionOn(whole) };
  const isPastPass =
    passIndex < track.scope.passes.length - 1 && hasReached(situation.standing, rollout.spec.revision, passIndex);
  if (isPastPass) return { ...report, state: 'Done', ...reasonOf(undefined) };
  const { wanted } = situation.standing;
  const isBeforePass = wanted?.intent === 'Deliver' && wanted.pass < passIndex && report.state === 'Working';
  const why = because('EarlierPass', `It is still in pass ${track.scope.passes[wanted?.pass ?? 0]?.name}.`);
  return isBeforePass ? { ...report, state: 'Waiting', start: undefined, ...why } : report;
}

/** The newest of the cluster's revision and the edits that it has. */
function revisionOn({ status: { wanted, edits = [] } }: Situation): number | undefined {
  const present = edits.flatMap((edit) => (edit.wanted?.intent === 'Deliver' ? edit.revision : []));
  return wanted && Math.max(wanted.revision, ...present);
}

export function clusterReport(situation: Situation, now: number): ClusterReport {
  const { state, why } = noticeFor(situation);
  const { work, units = [] } = situation.status;
  const { start, end } = (state !== 'Waiting' && work) || {};
  const { reason, message, until } = reasonOf(why);
  const conditions = situation.place.track.scope.narrator?.ofCluster(situation, shownAs(situation), now);
  const { name } = situation.cluster.member;
  return { name, state, revision: revisionOn(situation), start, end, reason, message, until, conditions, units };
}

/** What keeps a change from having the rollout that it should. */
export function obstacles(view: ChangeView): Finding[] {
  const { change, id } = view;
  if (!change) return [];
  const refusal = view.needsRevision() && change.status?.reason === 'RevisionRefused' ? change.status : undefined;
  const { reason, message } = layoutProblem(view) ?? reasonOf(refusal);
  return reason && message ? [{ severity: 'Blocker', code: reason, object: id, message }] : [];
}

/** A cluster is listed under a revision and under its edits, and what is said of it is needed once. */
function isFirstOfItsKind(): (finding: Finding) => boolean {
  const seen = new Set<string>();
  return (finding) => !finding.cluster || seen.size < seen.add(JSON.stringify(finding)).size;
}

/** What a state of Done would otherwise hide. */
function remarks({ change, stages }: RolloutReport): Finding[] {
  return stages.flatMap((stage) => {
    const warned = stage.state === 'Done' ? [{ ...stage, name: undefined }, ...stage.clusters] : [];
    return warned.flatMap(({ name, state, reason, message }): Finding[] => {
      const isNotable =
        ['Done', 'Failed', 'RolledBack'].includes(state) && reason !== undefined && message !== undefined;
      return isNotable && reason !== 'NotAffected'
        ? [{ severity: 'Warning', code: reason, cluster: name, object: change, message }]
        : [];
    });
  });
}

/** Where a maintenance policy could not be projected as it is, or Sluice's account is not as it should be. */
const clusterFindings = ({ clusters }: World): Finding[] =>
  clusters.names().flatMap((cluster) => {
    const { projected, credential } = clusters.get(cluster)?.resource.status ?? {};
    return [...(projected?.findings ?? []), ...(credential?.findings ?? [])].map((each) => ({ ...each, cluster }));
  });
