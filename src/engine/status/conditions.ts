import type { Code } from '../../model/reporting/codes.ts';
import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import type { Change, ChangeStatus } from '../../model/resources/change.ts';
import { observe, type Readiness } from '../../model/resources/conditions.ts';
import type { Delivery, DeliveryState, DeliveryStatus } from '../../model/resources/delivery.ts';
import type { Rollout, RolloutState, RolloutStatus } from '../../model/resources/rollout.ts';
import { ClusterSet } from '../state/cohorts.ts';
import { hasReached } from '../state/delivery-facts.ts';
import { stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { degradedIn } from './degraded-clusters.ts';
import { localFailures } from './outlook.ts';

/** With several scopes, a change shows the state that comes first here. */
const rolloutPhases = new Map<RolloutState, Readiness>([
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

/** A rollout that has gone as far as `promoteThrough` allows is all that its spec asks for. */
const phaseOf = ({ state, reason, aside }: Pick<RolloutStatus, 'state' | 'reason' | 'aside'>): Readiness =>
  aside || reason === 'PromotionLimit' ? 'Ready' : (rolloutPhases.get(state) ?? 'Reconciling');

function reasonOrState({
  state,
  reason = state as Code,
  message = `It is ${state}.`,
  until,
}: { state: string } & Partial<Reason>): Reason {
  return { reason, message, until };
}

export const withRolloutConditions = (rollout: Rollout, status: RolloutStatus, now: number): RolloutStatus => ({
  ...status,
  ...observe(rollout, phaseOf(status), reasonOrState(status), now),
});

const stalledDeliveries: readonly DeliveryState[] = ['Failed', 'RolledBack', 'Stalled'];

export function withDeliveryConditions(delivery: Delivery, status: DeliveryStatus, now: number): DeliveryStatus {
  const isReady = status.state === 'Done' && status.work?.health === 'Healthy';
  const phase = isReady ? 'Ready' : stalledDeliveries.includes(status.state) ? 'Stalled' : 'Reconciling';
  return { ...status, ...observe(delivery, phase, reasonOrState(status), now) };
}

function headline(scopeStates: readonly ScopeState[]): Rollout | undefined {
  const states = [...rolloutPhases.keys()];
  const rank = (rollout: Rollout): number => (rollout.status?.aside ? states.length : states.indexOf(stateOf(rollout)));
  const edits = scopeStates.flatMap((scopeState) =>
    scopeState.edits.toReversed().flatMap(({ history }) => history.current ?? []),
  );
  return [...scopeStates.flatMap(({ history }) => history.newest ?? []), ...edits].sort((a, b) => rank(a) - rank(b))[0];
}

/** A finished rollout is not ready while a cluster that joined since is still to get it. */
function clustersBehind(scopeStates: readonly ScopeState[]): Reason | undefined {
  const behind = new ClusterSet(
    scopeStates
      .flatMap((scopeState) => [scopeState, ...scopeState.edits.filter(({ history }) => history.current)])
      .flatMap((scopeState) => {
        const { newest } = scopeState.history;
        const lastPass = scopeState.steps.filter(({ phase: pass }) => pass === scopeState.scope.phases.at(-1));
        return newest && !newest.status?.aside
          ? lastPass.flatMap(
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
    ? because('ClustersBehind', `Its stages have passed, but it has yet to reach ${behind.names()}.`)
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
  const message = `Its stages have passed, but it ${clauses.join(', and ')}.`;
  return clauses.length > 0 ? because('ClustersDegraded', message) : undefined;
}

/** For a change whose stages have passed. Ill health, and failures within `maxFailures`, leave it Ready. */
function afterItsStages(scopeStates: readonly ScopeState[], done: Reason): { why: Reason; phase: Readiness } {
  const [degraded, behind] = [clustersDegraded(scopeStates), clustersBehind(scopeStates)];
  const isOverBudget = (scopeState: ScopeState) =>
    scopeState.scope.stages.some((stage) => localFailures({ scopeState, stage }) === 'failed');
  if (degraded && scopeStates.some(isOverBudget)) return { why: degraded, phase: 'Stalled' };
  return behind ? { why: behind, phase: 'Reconciling' } : { why: degraded ?? done, phase: 'Ready' };
}

/** A change's status: a digest of its rollouts for people and tools. `obstacle` keeps its spec from becoming one. */
export function changeStatusOf(
  change: Change,
  scopeStates: readonly ScopeState[],
  now: number,
  obstacle?: Reason,
): ChangeStatus {
  const rollout = headline(scopeStates);
  const progress = rollout?.status ?? { state: 'Pending' };
  const done = `Revision ${rollout?.spec.revision} (${rollout?.spec.summary}) has passed every stage.`;
  const { why, phase } = obstacle
    ? ({ why: obstacle, phase: 'Stalled' } as const)
    : progress.state === 'Done'
      ? afterItsStages(scopeStates, because('Done', done))
      : { why: reasonOrState(progress), phase: phaseOf(progress) };
  return {
    revision: rollout?.spec.revision,
    state: progress.state,
    ...reasonOf(why),
    stages: scopeStates.flatMap(({ scope, history }) =>
      scope.stages.map((stage) => ({
        scope: scope.name,
        name: stage.name,
        passed: history.passed(stage)?.revision,
        candidate: history.candidate(stage)?.revision,
      })),
    ),
    ...observe(change, phase, why, now),
  };
}
