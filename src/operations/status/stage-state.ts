// A Rollout stores how far each stage has come. This file says what has become of the stage since.
import type { RolloutStep } from '../../engine/kind/scope.ts';
import { stillToRestore } from '../../engine/rollback/progress.ts';
import { missingIn, whyMissing } from '../../engine/status/missing-clusters.ts';
import { reasonOf } from '../../model/reporting/reason.ts';
import type { StageReport } from '../../model/reporting/report.ts';
import type { RolloutStatus, StageRecord } from '../../model/resources/rollout.ts';
import type { RolloutInScope } from '../forecast/report-times.ts';

type StageState = Pick<StageReport, 'state' | 'reason' | 'message' | 'until'>;

/** Returns the state and reason of one stage. `status` is the rollout's, as `statusForReaders` gives it. */
export function stageStateOf(
  inScope: RolloutInScope,
  status: RolloutStatus,
  step: RolloutStep,
  record: StageRecord,
): StageState {
  if (status.state === 'RollingBack' || status.state === 'RolledBack' || status.reason === 'RollbackFailed')
    return underRollback(inScope, status, step, record);
  if (record.state === 'Done') return afterPassing(inScope, step, record);
  const stopped = { state: stateOnceStopped(status, record), ...reasonOf(record) };
  return status.state === 'Paused' && record.state === 'Blocked' ? { ...stopped, state: 'Paused' } : stopped;
}

/** Returns a stage's state from the Rollout alone. A stage of a rollout that has ended waits for nothing. */
export function stateOnceStopped({ state, halt }: RolloutStatus, record: StageRecord): StageState['state'] {
  const hasStopped = state === 'Cancelled' || state === 'Superseded' || state === 'RolledBack';
  if (!hasStopped || record.state === 'Done' || (record.state === 'Halted' && !halt?.calledOff)) return record.state;
  return record.start ? state : 'NotStarted';
}

function underRollback(
  { scopeState, rollout }: RolloutInScope,
  status: RolloutStatus,
  { stage, phaseIndex }: RolloutStep,
  record: StageRecord,
): StageState {
  if (!record.start && phaseIndex > 0) return { state: 'NotStarted' };
  const { revision, rollback } = rollout.spec;
  const clusters = scopeState.targetedClusters(revision, [stage]);
  const undone = clusters.where(({ wanted }) => wanted?.undoes === revision);
  const hasCausedIt = record.state === 'Halted' && !rollback && !status.halt?.calledOff;
  if (hasCausedIt || undone.where(({ progress }) => progress === 'Failed').size > 0)
    return { state: 'Halted', ...reasonOf(status) };
  if (stillToRestore(scopeState, stage, rollout).size > 0)
    return { state: status.reason === 'AllPaused' ? 'Paused' : 'RollingBack' };
  if (!record.start && undone.size === 0) return { state: 'NotStarted' };
  // Finished work that cannot be undone stays, as does a first install.
  const hasKeptIt = clusters.cohorts.every(({ facts }) => facts.wanted?.revision === revision);
  return record.state === 'Done' && hasKeptIt ? { state: 'Done', ...reasonOf(record) } : { state: 'RolledBack' };
}

/** A passed stage is not Done while kill switches, or its having passed without clusters, leave it without the revision. */
function afterPassing(
  { scopeState, rollout }: RolloutInScope,
  { stage }: RolloutStep,
  record: StageRecord,
): StageState {
  const missing = missingIn(scopeState, rollout, [stage]);
  const { selected, disabled, behind } = missing;
  const why = whyMissing(scopeState, rollout, missing);
  const isReturning = behind.where(({ wanted }) => wanted?.intent === 'Withdraw').size > 0;
  const hasNone = disabled.size + behind.size === selected.size && scopeState.scope.phases.length === 1;
  if (!why || !hasNone || !(disabled.size > 0 || isReturning || record.reason === 'NothingToJudge'))
    return { state: 'Done', ...reasonOf(record) };
  const message = `Stage ${stage.name} lacks the revision. ${why.message}`;
  return { state: behind.size > 0 ? 'Behind' : 'Disabled', ...why, message };
}
