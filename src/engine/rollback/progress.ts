import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout, RolloutState } from '../../model/resources/rollout.ts';
import { keepsFinishedWork, rollsBackWholeScope } from '../kind/policies.ts';
import type { Stage } from '../kind/scope.ts';
import { awaitingRestart } from '../rollout/holds.ts';
import { ClusterSet } from '../state/cohorts.ts';
import {
  type DeliveryFacts,
  isAvailable,
  isInFlight,
  isLeaving,
  isSkipped,
  returnsByItself,
} from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { targetOfRolloutRollback } from './targets.ts';

/** Returns the clusters of a stage that still have to go back from the rollout's revision, or are on their way. */
function stillToRestore(scopeState: ScopeState, stage: Stage, { spec }: Rollout): ClusterSet {
  return scopeState
    .clustersIn(stage)
    .where(
      (facts) =>
        !facts.observeOnly &&
        !isLeaving(facts) &&
        ((facts.wanted?.undoes === spec.revision && isInFlight(facts)) ||
          targetOfRolloutRollback(facts, stage, scopeState.history)?.undoes === spec.revision),
    );
}

/**
 * Returns whether a rollback can move the cluster. One that it cannot move keeps no other waiting, and follows later.
 */
const canMove = (facts: DeliveryFacts): boolean => isAvailable(facts) && facts.progress !== 'Stalled';

/** Returns why a stage's clusters must wait to be rolled back: a rollback takes the last stage first. */
export function holdOnRollback(scopeState: ScopeState, stage: Stage, rollout: Rollout): Reason | undefined {
  const later = scopeState
    .stagesAfter(stage)
    .find((each) => stillToRestore(scopeState, each, rollout).where(canMove).size > 0);
  return later && because('LaterStageFirst', `It is rolled back once stage ${later.name} has been.`);
}

/** Returns the state and reason of a rollout that is being rolled back, or has been. */
export function judgeRollback(scopeState: ScopeState, rollout: Rollout): { state: RolloutState; why: Reason } {
  const { revision } = rollout.spec;
  const remaining = new ClusterSet(
    scopeState.scope.stages.flatMap(
      (stage) =>
        stillToRestore(scopeState, stage, rollout).where((each) => canMove(each) || !isSkipped(each, rollout, stage))
          .cohorts,
    ),
  );
  if (remaining.where(canMove).size > 0) {
    return { state: 'RollingBack', why: because('RollingBack', `Still to roll back: ${remaining.names()}.`) };
  }
  const away = remaining.where((facts) => !returnsByItself(facts));
  if (away.size > 0) {
    const message = `The rollback waits for ${away.names()}. To end it without one: ${scopeState.command('skip', `--cluster ${away.oneName()}`)}`;
    return { state: 'RollingBack', why: because('ClustersUnavailable', message) };
  }
  if (remaining.size > 0) return { state: 'RollingBack', why: awaitingRestart(remaining.names()) };
  const everyone = scopeState.clustersIn(...scopeState.scope.stages);
  const failed = everyone.where(({ wanted, progress }) => wanted?.undoes === revision && progress === 'Failed');
  if (failed.size > 0) {
    const message = `The rollback failed on ${failed.names()}. Edit the change, or: ${scopeState.command('retry')}`;
    return { state: 'Halted', why: because('RollbackFailed', message) };
  }
  const stayed = everyone.where(({ wanted }) => wanted?.revision === revision);
  const remark = stayed.size > 0 ? ` With no revision to return to, these stay as they are: ${stayed.names()}.` : '';
  return { state: 'RolledBack', why: whyRolledBack(scopeState, rollout, remark) };
}

function whyRolledBack({ scope, change, edit }: ScopeState, { spec, status }: Rollout, remark: string): Reason {
  if (scope.withheld?.deferred) return scope.withheld.why;
  const isWhole = rollsBackWholeScope(scope);
  const retry = `sluice retry ${change}${isWhole ? ` --scope ${scope.name}` : ''}`;
  if (!spec.rollback) {
    const failure = `It failed in stage ${status?.halt?.stage} and was rolled back everywhere.${remark}`;
    return because('TooManyFailures', isWhole ? `${failure} To start anew: ${retry}` : failure);
  }
  const nextEdit = edit ? 'its Secrets or labels are edited again.' : 'the change is edited.';
  const end = keepsFinishedWork(scope) || isWhole ? `it has another goal, or: ${retry}` : nextEdit;
  return because('RolledBackByRequest', `It stays rolled back until ${end}${remark}`);
}
