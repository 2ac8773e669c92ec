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
export function stillToRestore(scopeState: ScopeState, stage: Stage, { spec }: Rollout): ClusterSet {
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
  return (
    later &&
    because(
      'LaterStageFirst',
      `Waiting for stage ${later.name} to be rolled back first. A rollback starts with the last stage.`,
    )
  );
}

/** Returns the clusters that must go back before a rollout's rollback has finished. */
export const awaitedByRollback = (scopeState: ScopeState, rollout: Rollout): ClusterSet =>
  new ClusterSet(
    scopeState.scope.stages.flatMap(
      (stage) =>
        stillToRestore(scopeState, stage, rollout).where((each) => canMove(each) || !isSkipped(each, rollout, stage))
          .cohorts,
    ),
  );

/** Returns the state and reason of a rollout that is being rolled back, or has been. */
export function judgeRollback(scopeState: ScopeState, rollout: Rollout): { state: RolloutState; why: Reason } {
  const { revision } = rollout.spec;
  const remaining = awaitedByRollback(scopeState, rollout);
  const pause = scopeState.environment.pauseAll();
  if (pause && remaining.size > 0) {
    const message = `The rollback of ${remaining.names()} is held by the pause. ${pause.message}`;
    return { state: 'RollingBack', why: because(pause.reason, message) };
  }
  if (remaining.where(canMove).size > 0) {
    return { state: 'RollingBack', why: because('RollingBack', `Still to roll back: ${remaining.names()}.`) };
  }
  const away = remaining.where((facts) => !returnsByItself(facts));
  if (away.size > 0) {
    const message = `The rollback is waiting for clusters that are unreachable, paused or stalled: ${away.names()}. To finish without ${away.oneName()}: ${scopeState.command('skip', `--cluster ${away.oneName()}`)}`;
    return { state: 'RollingBack', why: because('ClustersUnavailable', message) };
  }
  if (remaining.size > 0) return { state: 'RollingBack', why: awaitingRestart(remaining.names()) };
  const everyone = scopeState.clustersIn(...scopeState.scope.stages);
  const failed = everyone.where(({ wanted, progress }) => wanted?.undoes === revision && progress === 'Failed');
  if (failed.size > 0) {
    const message = `The rollback failed on ${failed.names()}. Apply a fix, or try the rollback again: ${scopeState.command('retry')}`;
    return { state: 'Halted', why: because('RollbackFailed', message) };
  }
  const stayed = everyone.where(({ wanted }) => wanted?.revision === revision);
  const remark =
    stayed.size > 0
      ? ` These clusters had no earlier revision to return to, and stay as they are: ${stayed.names()}.`
      : '';
  return { state: 'RolledBack', why: whyRolledBack(scopeState, rollout, remark) };
}

/** Returns the sentence that says what ends a rollback. Only some rollback policies let `retry` do so. */
export function howToStartAgain(scopeState: ScopeState): string {
  const { scope, change, edit } = scopeState;
  if (keepsFinishedWork(scope) || rollsBackWholeScope(scope))
    return `Edit ${change}, or start again: ${scopeState.command('retry')}`;
  return edit
    ? 'Edit the Secret, label or variable again to start a new rollout.'
    : `To start a new rollout, edit what ${change} delivers.`;
}

function whyRolledBack(scopeState: ScopeState, { spec, status }: Rollout, remark: string): Reason {
  const { scope } = scopeState;
  if (scope.withheld?.deferred) return scope.withheld.why;
  const isWhole = rollsBackWholeScope(scope);
  const retry = scopeState.command('retry');
  if (!spec.rollback) {
    const failure = `Revision ${spec.revision} failed in stage ${status?.halt?.stage} and was rolled back everywhere.${remark}`;
    return because(
      'TooManyFailures',
      isWhole ? `${failure} To start again: ${retry}` : `${failure} Apply a fix, or try again: ${retry}`,
    );
  }
  return because(
    'RolledBackByRequest',
    `Revision ${spec.revision} was rolled back on request.${remark} ${howToStartAgain(scopeState)}`,
  );
}
