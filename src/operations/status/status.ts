import { parseChangeId } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { heldRemovals } from '../../engine/clusters/removals.ts';
import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { RolloutStep } from '../../engine/kind/scope.ts';
import { hasNoClusters } from '../../engine/policies/inactive-scopes.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import { hasReached, isTargetedBy } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { displayedStateOf, withDisplayedState } from '../../engine/status/delivery-state.ts';
import { layoutProblem } from '../../engine/status/layout-problem.ts';
import { selects } from '../../model/expressions/selector.ts';
import { because, type Finding, reasonOf } from '../../model/reporting/reason.ts';
import type { ClusterReport, RolloutReport, StatusReport } from '../../model/reporting/report.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { type Runtime, readCache, viewOf } from '../runtime/runtime.ts';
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
  const cache = await readCache(runtime);
  const forecast = await forecastOf(runtime, cache, { needed: true });
  const now = runtime.clock.now();
  const only = change === undefined ? undefined : viewOf(runtime, cache, change);
  const members = fleet === undefined ? undefined : clustersMatching(cache, { fleet });
  const listed = among ?? members;
  const whole = statusOf(cache, now, { only, forecast, among: listed });
  const names = listed && new Set(listed);
  // Stages keep the state that they have over all their clusters, since that is what decides.
  const report = {
    rollouts: whole.rollouts.filter((each) => !members || reaches(cache.view(each.change), each, members, now)),
    findings: whole.findings.filter(({ cluster }) => cluster === undefined || (names?.has(cluster) ?? true)),
  };
  report.findings.push(...reminders(runtime, cache, report));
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
    const context = view.deliveryContext(name, now);
    const scopeState = context?.placement.scopeState;
    if (!context || scopeState?.scope.name !== scope) return false;
    const own = scopeState.edits.find(({ edit }) => edit?.spec.revision === revision) ?? scopeState;
    return isTargetedBy(own.factsForRollout(context.facts), revision);
  });

function reminders({ kinds }: Runtime, cache: Cache, { rollouts }: StatusReport): Finding[] {
  return [...new Set(rollouts.map(({ change }) => change))].flatMap((id) => {
    const { kind } = parseChangeId(kinds, id);
    const spec = cache.view(id).change?.spec;
    if (!spec || !kind.reminders) return [];
    const clusters = cache.clusters.members().filter((member) => selects(spec.clusterSelector, member));
    return kind.reminders(spec, clusters).map((finding) => ({ ...finding, object: id }));
  });
}

function removalFindings(view: ChangeView, forecast: Forecast | undefined): Finding[] {
  const held = forecast?.heldRemovals(view.id) ?? heldRemovals(view);
  const message = `Relabelling takes it off too many clusters within a day, so these keep it: ${listNames(held, held.length, 20)}. Correct their labels, or: sluice approve ${view.id} --removals`;
  return held.length > 0 ? [{ severity: 'Warning', code: 'RemovalAwaitingApproval', object: view.id, message }] : [];
}

/** A scope's newest rollouts, and the older ones that are still at work, newest first. A vacant scope shows only if all are. */
export function liveRollouts(scopeState: ScopeState): Rollout[] {
  const { rollouts, current, newest } = scopeState.history;
  if (scopeState.edit) return isLiveEdit(scopeState) ? [scopeState.edit] : [];
  const isEmpty = (each: ScopeState): boolean =>
    each.history.newest !== undefined && hasNoClusters(each, each.history.newest);
  if (isEmpty(scopeState) && !scopeState.environment.siblings().every(isEmpty)) return [];
  return rollouts.filter((each) => each === current || each === newest || stateOf(each) === 'RollingBack').reverse();
}

/** An edit is shown until it is done everywhere. The change's newest rollout is shown even then, if it affects a cluster. */
function isLiveEdit(scopeState: ScopeState): boolean {
  const { edit, base, history } = scopeState;
  if (!edit || !history.current) return edit !== undefined && stateOf(edit) === 'RollingBack';
  const { revision } = edit.spec;
  const clusters = scopeState.targetedClusters(revision);
  if (clusters.size === 0) return false;
  const isDone = stateOf(edit) === 'Done' && !edit.spec.rollback;
  return (
    !isDone || base?.edits.at(-1) === scopeState || clusters.where((each) => !hasReached(each, revision, 0)).size > 0
  );
}

export function statusOf(
  cache: Cache,
  now: number,
  { only, forecast, among }: { only?: ChangeView; forecast?: Forecast; among?: readonly string[] } = {},
): StatusReport {
  const views = only ? [only] : cache.views().filter(({ change }) => change);
  const rollouts = views.flatMap((view) =>
    view.allScopeStates().flatMap((scopeState) =>
      liveRollouts(scopeState).map((rollout) => {
        const report = rolloutReportOf({ view, scopeState, rollout }, now, among);
        return forecast ? withForecast(report, { view, scopeState, rollout, forecast, now }) : report;
      }),
    ),
  );
  const pause = cache.pauseAll();
  const paused: Finding[] = pause ? [{ severity: 'Warning', code: pause.reason, message: pause.message }] : [];
  return {
    rollouts,
    findings: [
      ...paused,
      ...(only ? [] : clusterFindings(cache)),
      ...longPauses(cache, views, now),
      ...views.flatMap(obstacles),
      ...views.flatMap((view) => removalFindings(view, forecast)),
      ...rollouts.flatMap(remarks).filter(isFirstOfItsKind()),
    ],
  };
}

/** With `among`, which is sorted, its stages list only those clusters. */
export function rolloutReportOf(subject: Subject, now: number, among?: readonly string[]): RolloutReport {
  const { view, scopeState, rollout } = subject;
  const { change, revision, scope, summary } = rollout.spec;
  const read = statusForReaders(scopeState, rollout, now);
  const stages = scopeState.steps.map((step) => {
    const { stage, phase: pass } = step;
    const record = read.stages.find((each) => each.name === stage.name && each.pass === pass.name);
    const cohorts = scopeState.cohorts(stage);
    const clusters = view
      .deliveryContexts(
        among?.filter((name) => cohorts.cohortOf(name)) ?? [...scopeState.clustersIn(stage)].sort(),
        now,
      )
      .filter(({ facts }) => isTargetedBy(scopeState.factsForRollout(facts), revision))
      .map((context) => clusterInStep(subject, step, context, now));
    const { state = 'Pending', start, end } = record ?? {};
    return { name: stage.name, pass: pass.name, state, start, end, ...reasonOf(record), clusters };
  });
  const conditions = scopeState.edit ? undefined : view.kind?.reporter?.rolloutConditions(scopeState, rollout, read);
  return { change, revision, scope, summary, state: read.state, ...reasonOf(read), conditions, stages };
}

export function clusterInStep(
  subject: Subject,
  { phaseIndex }: RolloutStep,
  whole: DeliveryContext,
  now: number,
): ClusterReport {
  const { scopeState, rollout } = subject;
  const context = contextForRollout(scopeState, whole, now);
  const report = { ...clusterReport(subject.view, context, now), revision: revisionOn(whole) };
  const isPastPass =
    phaseIndex < scopeState.scope.phases.length - 1 && hasReached(context.facts, rollout.spec.revision, phaseIndex);
  if (isPastPass) return { ...report, state: 'Done', ...reasonOf(undefined) };
  const { wanted } = context.facts;
  const isBeforePass = wanted?.intent === 'Deliver' && wanted.pass < phaseIndex && report.state === 'Working';
  const why = because('EarlierPass', `It is still in pass ${scopeState.scope.phases[wanted?.pass ?? 0]?.name}.`);
  return isBeforePass ? { ...report, state: 'Waiting', start: undefined, ...why } : report;
}

/** The newest of the cluster's revision and the edits that it has. */
function revisionOn({ status: { wanted, edits = [] } }: DeliveryContext): number | undefined {
  const present = edits.flatMap((edit) => (edit.wanted?.intent === 'Deliver' ? edit.revision : []));
  return wanted && Math.max(wanted.revision, ...present);
}

export function clusterReport(view: ChangeView, context: DeliveryContext, now: number): ClusterReport {
  const reporter = context.placement.scopeState.edit ? undefined : view.kind?.reporter;
  const { state, why } = displayedStateOf(context);
  const { work, units = [] } = context.status;
  const { start, end } = (state !== 'Waiting' && work) || {};
  const { reason, message, until } = reasonOf(why);
  const conditions = reporter?.clusterConditions(context, withDisplayedState(context), now);
  const { name } = context.cluster.member;
  return { name, state, revision: revisionOn(context), start, end, reason, message, until, conditions, units };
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
const clusterFindings = ({ clusters }: Cache): Finding[] =>
  clusters.names().flatMap((cluster) => {
    const { projected, credential } = clusters.get(cluster)?.resource.status ?? {};
    return [...(projected?.findings ?? []), ...(credential?.findings ?? [])].map((each) => ({ ...each, cluster }));
  });
