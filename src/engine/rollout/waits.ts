// Explains to one cluster what its rollout is waiting for.
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout, StageRecord } from '../../model/resources/rollout.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { holdOnStart, isExempt } from '../ordering/windows.ts';
import { howToStartAgain } from '../rollback/progress.ts';
import { type ClusterNamer, withoutNames } from '../state/cohorts.ts';
import { type DeliveryFacts, hasReached } from '../state/delivery-facts.ts';
import { hasBegun, isOpen, isPermitted } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import { holdsBefore, rolloutCancelled, whyPaused } from './holds.ts';

/**
 * Returns what has stopped the whole rollout. Unlike the rollout's own reason, this names no cluster, so it seldom
 * changes and seldom rewrites the Deliveries that show it.
 */
export function whyStopped(scopeState: ScopeState, rollout: Rollout): Reason | undefined {
  const { spec, status } = rollout;
  const { change, history, scope } = scopeState;
  if (history.rollbackOf(spec.revision)) {
    const deferral = scope.withheld?.deferred ? scope.withheld.why : undefined;
    return (
      deferral ??
      because('RolloutRolledBack', `Revision ${spec.revision} was rolled back. ${howToStartAgain(scopeState)}`)
    );
  }
  if (spec.cancelled) return rolloutCancelled(scopeState);
  if (status?.halt) {
    const { reason, message } = rolloutHalted(scopeState, rollout);
    return because(reason, `${message}. To see what failed: sluice status ${change}`);
  }
  return whyPaused(scopeState, rollout);
}

/** `cause` is a sentence that says what failed. */
export function rolloutHalted(scopeState: ScopeState, { spec, status }: Rollout, cause?: string): Reason {
  const remedy = `Apply a fix, or try again: ${scopeState.command('retry')}`;
  const halt = `Revision ${spec.revision} halted in stage ${status?.halt?.stage}.`;
  return because('RolloutHalted', [halt, cause, remedy].filter(Boolean).join(' '));
}

export function waitingForStep(
  { scope }: ScopeState,
  { stage, phase }: RolloutStep,
  record: StageRecord | undefined,
): Reason {
  const name = scope.phases.length > 1 ? `${stage.name} (${phase.name} phase)` : stage.name;
  return record?.state === 'Soaking' && record.until
    ? because('EarlierStage', `Waiting for stage ${name} to finish soaking.`, Date.parse(record.until))
    : because('EarlierStage', `Waiting for stage ${name} to pass.`);
}

/**
 * Returns the wait of a cluster that will end last. Its window is named only if all that comes before has a known end.
 */
export function lastWait(
  placement: Placement,
  facts: DeliveryFacts,
  rollout: Rollout,
  now: number,
): Reason | undefined {
  const { withheld } = placement.scopeState.scope;
  if (withheld && !hasBegun(rollout)) return withheld.why;
  const waits = waitsOfStage(placement, facts, rollout, { now });
  const earliest = Math.max(now, ...waits.map(({ until }) => (until ? Date.parse(until) : Infinity)));
  const query = {
    scopeState: placement.scopeState,
    facts,
    target: { revision: rollout.spec.revision, intent: 'Deliver' },
  } as const;
  return (earliest === Infinity || isExempt(query) ? undefined : holdOnStart(query, earliest)) ?? waits.at(-1);
}

/** Lists, in order, what must happen before the cluster's stage opens for its next phase of the rollout. */
export function waitsOfStage(
  { scopeState, stage }: Placement,
  facts: DeliveryFacts,
  rollout: Rollout,
  {
    now,
    describe = waitingForStep,
    naming = withoutNames,
  }: { now: number; describe?: typeof waitingForStep; naming?: ClusterNamer },
): Reason[] {
  const { history } = scopeState;
  const waits: Reason[] = [];
  let previousEnd: number | undefined;
  for (const step of scopeState.steps) {
    const record = history.record(rollout, step.stage, step.phaseIndex);
    const isOwn = step.stage === stage && !hasReached(facts, rollout.spec.revision, step.phaseIndex);
    const isAhead = !history.hasPassed(rollout, step.stage, step.phaseIndex);
    const isClosed = isAhead && !isOpen(record);
    if (isClosed) waits.push(...holdsBefore(scopeState, rollout, step, { now, previousEnd, naming }));
    // The revision goes no further than promoteThrough allows, so what lies beyond is no wait yet.
    if (isOwn || (isClosed && !isPermitted(rollout, step.stage))) break;
    if (isAhead && !scopeState.isUnusedStage(step.stage.name)) waits.push(describe(scopeState, step, record));
    previousEnd = record?.end ? Date.parse(record.end) : undefined;
  }
  return waits;
}
