// Tells which unavailable clusters a rollout waits for, and what still holds it once some are skipped.
import type { RolloutStep } from '../../../engine/kind/scope.ts';
import { awaitedByRollback } from '../../../engine/rollback/progress.ts';
import { statusForReaders } from '../../../engine/rollout/advance.ts';
import { judgeStage } from '../../../engine/rollout/stage.ts';
import { ClusterSet } from '../../../engine/state/cohorts.ts';
import { type DeliveryFacts, isAvailable, returnsByItself } from '../../../engine/state/delivery-facts.ts';
import { isOpen } from '../../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../../engine/state/scope-state.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import type { ControlInput } from '../control.ts';

const needsSkip = (facts: DeliveryFacts): boolean => !isAvailable(facts) && !returnsByItself(facts);

/** Returns the unreachable or paused clusters that hold a rollout's open stage, or its rollback. */
export function unavailableClustersAwaited(
  scopeState: ScopeState,
  rollout: Rollout,
  now: number,
): { stage?: string; clusters: ClusterSet } {
  const { state } = statusForReaders(scopeState, rollout, now);
  if (state === 'RollingBack') return { clusters: awaitedByRollback(scopeState, rollout).where(needsSkip) };
  const step = ['Progressing', 'Paused'].includes(state) ? scopeState.firstUnpassedStep(rollout) : undefined;
  if (!step || !isOpen(scopeState.history.record(rollout, step.stage, step.phaseIndex)))
    return { clusters: new ClusterSet([]) };
  return { stage: step.stage.name, clusters: scopeState.tally(rollout, step).of('unavailable').where(needsSkip) };
}

function stageWarnings({ scopeState, rollout, now }: ControlInput, step: RolloutStep): string[] {
  const { name } = step.stage;
  const tally = scopeState.tally(rollout, step);
  const stored = scopeState.history.record(rollout, step.stage, step.phaseIndex);
  const record = stored ?? { name, pass: step.phase.name, state: 'Pending' };
  const { state, reason } = judgeStage({ scopeState, rollout, step, tally, record, now }).record;
  const blocked = `Stage ${name} ${isOpen(stored) ? 'stays' : 'will be'} blocked`;
  if (reason === 'AllSkipped')
    return [`${blocked}: all of its clusters are then skipped, so none of them can test the revision.`];
  if (state === 'Done' && tally.all.size === tally.of('skipped').size)
    return [`Stage ${name} then passes although none of its clusters has tested the revision.`];
  const holders = Object.entries({
    'unreachable or paused': tally.of('unavailable').where(needsSkip),
    unhealthy: tally.of('unhealthy'),
    drifted: tally.of('drifted'),
  }).flatMap(([what, clusters]) =>
    clusters.size > 0 ? `${blocked} by other clusters that are ${what}: ${clusters.names()}.` : [],
  );
  if (holders.length > 0 || state !== 'Blocked') return holders;
  return [`${blocked}: none of its other clusters has shown that the revision works.`];
}

/** Lists what would still hold a rollout. `after` must have the skips of those clusters stored. */
export function skipWarnings(after: ControlInput, skipped: readonly string[]): string[] {
  const { scopeState, rollout, now } = after;
  const { history, scope, steps } = scopeState;
  if (history.rollbackOf(rollout.spec.revision)) {
    const others = awaitedByRollback(scopeState, rollout).where(needsSkip);
    return others.size > 0 ? [`The rollback still waits for other clusters: ${others.names()}.`] : [];
  }
  const { state, halt } = statusForReaders(scopeState, rollout, now);
  if (state === 'Halted') return [`The rollout stays halted by other failures in stage ${halt?.stage}.`];
  if (state === 'Cancelled') return ['The rollout stays cancelled.'];
  return scope.stages
    .filter((stage) => skipped.some((cluster) => scopeState.cohorts(stage).cohortOf(cluster)))
    .flatMap(
      (stage) =>
        steps.find((each) => each.stage === stage && !history.hasPassed(rollout, stage, each.phaseIndex)) ?? [],
    )
    .flatMap((step) => stageWarnings(after, step));
}
