import type { Code } from '../../model/reporting/codes.ts';
import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import type { Change, ChangeStatus } from '../../model/resources/change.ts';
import { conditionsFor, type Readiness } from '../../model/resources/conditions.ts';
import type { Delivery, DeliveryState, DeliveryStatus } from '../../model/resources/delivery.ts';
import type { Rollout, RolloutState, RolloutStatus } from '../../model/resources/rollout.ts';
import { ClusterSet } from '../state/cohorts.ts';
import { hasReached } from '../state/delivery-facts.ts';
import { type RolloutHistory, stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { degradedIn } from './degraded-clusters.ts';
import { missingIn, whyMissing } from './missing-clusters.ts';
import { localFailures } from './outlook.ts';

/** A change with several scopes shows the state that comes first in this map. */
const readinessByState = new Map<RolloutState, Readiness>([
  ['Halted', 'Stalled'],
  ['RollingBack', 'Reconciling'],
  ['RolledBack', 'Stalled'],
  ['Paused', 'Reconciling'],
  ['Progressing', 'Reconciling'],
  ['Pending', 'Reconciling'],
  ['Cancelled', 'Stalled'],
  ['Superseded', 'Stalled'],
  ['Done', 'Ready'],
]);

/**
 * Returns a rollout's readiness. One that has gone as far as `promoteThrough` allows is Ready: its spec asks no more.
 */
const readinessOf = ({ state, reason, aside }: Pick<RolloutStatus, 'state' | 'reason' | 'aside'>): Readiness =>
  aside || reason === 'PromotionLimit' ? 'Ready' : (readinessByState.get(state) ?? 'Reconciling');

function reasonOrState({
  state,
  reason = state as Code,
  message = `The state is ${state}.`,
  until,
}: { state: string } & Partial<Reason>): Reason {
  return { reason, message, until };
}

export const withRolloutConditions = (rollout: Rollout, status: RolloutStatus, now: number): RolloutStatus => ({
  ...status,
  ...conditionsFor(rollout, readinessOf(status), reasonOrState(status), now),
});

const stalledDeliveries: readonly DeliveryState[] = ['Failed', 'RolledBack', 'Stalled'];

export function withDeliveryConditions(delivery: Delivery, status: DeliveryStatus, now: number): DeliveryStatus {
  const isReady = status.state === 'Done' && status.work?.health === 'Healthy';
  const readiness = isReady ? 'Ready' : stalledDeliveries.includes(status.state) ? 'Stalled' : 'Reconciling';
  return { ...status, ...conditionsFor(delivery, readiness, reasonOrState(status), now) };
}

function rolloutToShow(scopeStates: readonly ScopeState[]): Rollout | undefined {
  const states = [...readinessByState.keys()];
  const rank = (rollout: Rollout): number => (rollout.status?.aside ? states.length : states.indexOf(stateOf(rollout)));
  const rollouts = scopeStates.map(({ history }) => history.newest);
  for (const { edits } of scopeStates) rollouts.push(...edits.toReversed().map(({ history }) => history.current));
  return rollouts.reduce((shown, each) => (each && (!shown || rank(each) < rank(shown)) ? each : shown), undefined);
}

/** Returns why a finished rollout is not Ready: a cluster that has joined since has yet to get it. */
function clustersBehind(scopeStates: readonly ScopeState[]): Reason | undefined {
  const behind = new ClusterSet(
    scopeStates
      .flatMap((scopeState) => [scopeState, ...scopeState.edits.filter(({ history }) => history.current)])
      .flatMap((scopeState) => {
        const { newest } = scopeState.history;
        const lastSteps = scopeState.steps.filter(({ phase }) => phase === scopeState.scope.phases.at(-1));
        return newest && !newest.status?.aside
          ? lastSteps.flatMap(
              (step) =>
                scopeState
                  .tally(newest, step)
                  .of('pending', 'unavailable')
                  .where((facts) => !hasReached(facts, newest.spec.revision, step.phaseIndex))
                  .where(({ refresh }) => refresh !== 'Failed').cohorts,
            )
          : [];
      }),
  );
  return behind.size > 0
    ? because('ClustersBehind', `Every stage has passed, but the revision has not yet reached ${behind.names()}.`)
    : undefined;
}

function clustersDegraded(scopeStates: readonly ScopeState[]): Reason | undefined {
  const degraded = scopeStates
    .flatMap((scopeState) => [scopeState, ...scopeState.edits])
    .map((scopeState) => degradedIn(scopeState));
  const clause = (predicate: string, which: 'failed' | 'unhealthy'): string[] => {
    const clusters = new ClusterSet(degraded.flatMap((each) => each[which].cohorts));
    return clusters.size > 0 ? [`${predicate} on ${clusters.names()}`] : [];
  };
  const clauses = [...clause('has failed', 'failed'), ...clause('is unhealthy', 'unhealthy')];
  const message = `Every stage has passed, but the change ${clauses.join(', and ')}.`;
  return clauses.length > 0 ? because('ClustersDegraded', message) : undefined;
}

function clustersDisabled(scopeStates: readonly ScopeState[]): Reason | undefined {
  return scopeStates.flatMap((scopeState) => {
    const { current } = scopeState.history;
    const missing = current && missingIn(scopeState, current, scopeState.scope.stages);
    return (current && missing?.disabled.size && whyMissing(scopeState, current, missing)) || [];
  })[0];
}

/** Judges a change whose stages have passed. Ill health, kill switches and failures within `maxFailures` leave it Ready. */
function afterItsStages(scopeStates: readonly ScopeState[], done: Reason): { why: Reason; readiness: Readiness } {
  const [degraded, behind] = [clustersDegraded(scopeStates), clustersBehind(scopeStates)];
  const isOverBudget = (scopeState: ScopeState) =>
    scopeState.scope.stages.some((stage) => localFailures({ scopeState, stage }) === 'failed');
  if (degraded && scopeStates.some(isOverBudget)) return { why: degraded, readiness: 'Stalled' };
  return behind
    ? { why: behind, readiness: 'Reconciling' }
    : { why: degraded ?? clustersDisabled(scopeStates) ?? done, readiness: 'Ready' };
}

/** A history is replaced when one of its Rollouts is written, so the stages of the other scopes are not read again. */
const stagesByHistory = new WeakMap<RolloutHistory, ChangeStatus['stages']>();

function stagesOf({ scope, history }: ScopeState): ChangeStatus['stages'] {
  const stages =
    stagesByHistory.get(history) ??
    scope.stages.map((stage) => ({
      scope: scope.name,
      name: stage.name,
      passed: history.passed(stage)?.revision,
      candidate: history.candidate(stage)?.revision,
    }));
  stagesByHistory.set(history, stages);
  return stages;
}

/**
 * Returns a change's status, which sums up its rollouts for people and tools. No rule reads it. `obstacle` says why the
 * change's spec has not become a revision.
 */
export function changeStatusOf(
  change: Change,
  scopeStates: readonly ScopeState[],
  now: number,
  obstacle?: Reason,
): ChangeStatus {
  const rollout = rolloutToShow(scopeStates);
  const progress = rollout?.status ?? { state: 'Pending' };
  const done = `Revision ${rollout?.spec.revision} (${rollout?.spec.summary}) has passed every stage.`;
  const { why, readiness } = obstacle
    ? ({ why: obstacle, readiness: 'Stalled' } as const)
    : progress.state === 'Done'
      ? afterItsStages(scopeStates, because('Done', done))
      : { why: reasonOrState(progress), readiness: readinessOf(progress) };
  return {
    revision: rollout?.spec.revision,
    state: progress.state,
    ...reasonOf(why),
    stages: ([] as ChangeStatus['stages']).concat(...scopeStates.map(stagesOf)),
    ...conditionsFor(change, readiness, why, now),
  };
}
