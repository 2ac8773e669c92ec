import type { ChangeView } from '../../engine/cache/change-view.ts';
import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import type { RolloutStep } from '../../engine/kind/scope.ts';
import { hasNoClusters } from '../../engine/policies/inactive-scopes.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import { hasReached, isTargetedBy } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { degradedIn } from '../../engine/status/degraded-clusters.ts';
import { missingIn, whyMissing } from '../../engine/status/missing-clusters.ts';
import { because, reasonOf } from '../../model/reporting/reason.ts';
import type { ClusterReport, RolloutReport } from '../../model/reporting/report.ts';
import type { Rollout, RolloutStatus } from '../../model/resources/rollout.ts';
import type { RolloutInScope } from '../forecast/report-times.ts';
import { clusterReportOf, revisionOn, withHealth } from './cluster-report.ts';
import { endingReportOf } from './ending.ts';
import { stageStateOf } from './stage-state.ts';

/** Returns whether a rollout goes to any of the clusters. */
export const targetsAnyOf = (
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

/**
 * Returns a scope's current and newest rollouts and those still rolling back, newest first. A scope without clusters
 * has none, unless no scope of the change has clusters.
 */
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

/** Returns the fields with which every report names a rollout, and says what it delivers. */
export function headingOf({ spec: { change, revision, scope, summary, changed, commit } }: Rollout) {
  return { change, revision, scope, summary, changed, commit };
}

/**
 * Returns the report of one rollout. If `among` is given, which must be sorted, the stages list only those clusters.
 */
export function rolloutReportOf(inScope: RolloutInScope, now: number, among?: readonly string[]): RolloutReport {
  const { view, scopeState, rollout } = inScope;
  const { revision } = rollout.spec;
  const read = statusForReaders(scopeState, rollout, now);
  const stages = scopeState.steps.map((step) => {
    const { stage, phase } = step;
    const record = read.stages.find((each) => each.name === stage.name && each.pass === phase.name);
    const cohorts = scopeState.cohorts(stage);
    const clusters = view
      .deliveryContexts(
        among?.filter((name) => cohorts.cohortOf(name)) ?? [...scopeState.clustersIn(stage)].sort(),
        now,
      )
      .filter(({ facts }) => isTargetedBy(scopeState.factsForRollout(facts), revision))
      .map((context) => clusterInStep(inScope, step, context, now));
    const { state, ...why } = record ? stageStateOf(inScope, read, step, record) : ({ state: 'Pending' } as const);
    return { name: stage.name, pass: phase.name, state, start: record?.start, end: record?.end, ...why, clusters };
  });
  const conditions = scopeState.edit ? undefined : view.kind?.reporter?.rolloutConditions(scopeState, rollout, read);
  const { state } = read;
  // The stored ending is that of the stored state, which a control may have changed since.
  const stored = state === stateOf(rollout) ? rollout.status?.ending : undefined;
  const ending = endingReportOf({ ...rollout, status: { ...read, ending: stored } });
  const qualifiers = ending ? { ...exceptionsToDone(inScope, read), ending } : controlsInForce(rollout, read);
  return {
    ...headingOf(rollout),
    state,
    ...reasonOf(read),
    ...qualifiers,
    conditions,
    stages,
  };
}

/** Returns the controls that the state does not tell of. A rollout's own pause does not hold its rollback. */
function controlsInForce({ spec }: Rollout, { state, reason }: RolloutStatus): Partial<RolloutReport> {
  if (state === 'RollingBack') return { paused: reason === 'AllPaused' || undefined };
  return {
    paused: state === 'Paused' ? spec.paused || reason === 'AllPaused' || undefined : spec.paused,
    expedited: spec.expedite?.reason,
  };
}

/** Returns where a rollout that has passed every stage is not in place, or not healthy. */
function exceptionsToDone({ scopeState, rollout }: RolloutInScope, { state }: RolloutStatus): Partial<RolloutReport> {
  if (state !== 'Done') return {};
  const missing = missingIn(scopeState, rollout, scopeState.scope.stages);
  const degraded = degradedIn(scopeState, rollout.spec.revision).all;
  const ailing =
    degraded.size > 0 ? `Revision ${rollout.spec.revision} has failed or is unhealthy on ${degraded.names()}.` : '';
  const why = whyMissing(scopeState, rollout, missing);
  return {
    ...(ailing ? because('ClustersDegraded', `${ailing} ${why?.message ?? ''}`.trim()) : why),
    expedited: rollout.spec.expedite?.reason,
    missingOn: missing.disabled.size + missing.behind.size || undefined,
    unhealthyOn: degraded.size || undefined,
  };
}

export function clusterInStep(
  inScope: RolloutInScope,
  { phaseIndex }: RolloutStep,
  whole: DeliveryContext,
  now: number,
): ClusterReport {
  const { scopeState, rollout } = inScope;
  const context = contextForRollout(scopeState, whole, now);
  const report = { ...clusterReportOf(inScope.view, context, now), revision: revisionOn(whole) };
  const isPastPhase =
    phaseIndex < scopeState.scope.phases.length - 1 && hasReached(context.facts, rollout.spec.revision, phaseIndex);
  if (isPastPhase)
    return { ...report, state: 'Done', ...reasonOf(undefined), ...timesOfPhase(report, context, phaseIndex) };
  const { wanted } = context.facts;
  const isBeforePhase = wanted?.intent === 'Deliver' && wanted.pass < phaseIndex && report.state === 'Working';
  const why = because('EarlierPass', `Still in the ${scopeState.scope.phases[wanted?.pass ?? 0]?.name} phase.`);
  return isBeforePhase ? { ...report, state: 'Waiting', start: undefined, ...why } : withHealth(report, context);
}

/** A Delivery keeps only the times of its last work, which may be that of a later phase. */
const timesOfPhase = ({ start, end }: ClusterReport, { facts }: DeliveryContext, phaseIndex: number) =>
  facts.wanted?.pass === phaseIndex ? { start, end } : { start: undefined, end: undefined };
