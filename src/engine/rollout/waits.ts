import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout, StageRecord } from '../../model/resources/rollout.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { holdOnStart, isExempt } from '../ordering/windows.ts';
import { type Naming, nameless } from '../state/cohorts.ts';
import { type DeliveryFacts, hasReached } from '../state/delivery-facts.ts';
import { hasBegun, isOpen } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import { holdsBefore, rolloutCancelled, suspension } from './holds.ts';

/** What has stopped the whole rollout. Unlike its own reason, this names no cluster, so it changes seldom. */
export function whyStopped(scopeState: ScopeState, rollout: Rollout): Reason | undefined {
  const { spec, status } = rollout;
  const { change, history, scope } = scopeState;
  if (history.rollbackOf(spec.revision)) {
    const remedy = scope.entry
      ? `To start anew: sluice retry ${change} --scope ${scope.name}`
      : `${scopeState.edit ? 'Another edit of its Secrets or labels' : 'An edit of the change'} starts anew.`;
    const deferral = scope.entry?.deferred ? scope.entry.withheld : undefined;
    return deferral ?? because('RolloutRolledBack', `Revision ${spec.revision} was rolled back. ${remedy}`);
  }
  if (spec.cancelled) return rolloutCancelled(scopeState);
  if (status?.halt) {
    const message = `Revision ${spec.revision} halted in stage ${status.halt.stage}. Apply a fix, or: ${scopeState.command('retry')}`;
    return because('RolloutHalted', message);
  }
  return suspension(scopeState, rollout);
}

export function waitingForStep(
  { scope }: ScopeState,
  { stage, phase: pass }: RolloutStep,
  record: StageRecord | undefined,
): Reason {
  const name = scope.phases.length > 1 ? `${stage.name} (${pass.name})` : stage.name;
  return record?.state === 'Soaking' && record.until
    ? because('EarlierStage', `Waits for stage ${name}, which is soaking.`, Date.parse(record.until))
    : because('EarlierStage', `Waits for stage ${name} to pass.`);
}

/**
 * The last to end of all that a cluster waits for. Which window it will get is not known while something without
 * an end stands before it.
 */
export function lastWait(
  placement: Placement,
  facts: DeliveryFacts,
  rollout: Rollout,
  now: number,
): Reason | undefined {
  const { entry } = placement.scopeState.scope;
  if (entry?.withheld && !hasBegun(rollout)) return entry.withheld;
  const waits = waitsOfStage(placement, facts, rollout, { now });
  const earliest = Math.max(now, ...waits.map(({ until }) => (until ? Date.parse(until) : Infinity)));
  const query = {
    scopeState: placement.scopeState,
    facts,
    target: { revision: rollout.spec.revision, intent: 'Deliver' },
  } as const;
  return (earliest === Infinity || isExempt(query) ? undefined : holdOnStart(query, earliest)) ?? waits.at(-1);
}

/** What must happen before the cluster's stage is open to its next pass of the rollout, in that order. */
export function waitsOfStage(
  { scopeState, stage }: Placement,
  facts: DeliveryFacts,
  rollout: Rollout,
  {
    now,
    describe = waitingForStep,
    naming = nameless,
  }: { now: number; describe?: typeof waitingForStep; naming?: Naming },
): Reason[] {
  const { history } = scopeState;
  const waits: Reason[] = [];
  let previousEnd: number | undefined;
  for (const step of scopeState.steps) {
    const record = history.record(rollout, step.stage, step.phaseIndex);
    const isOwn = step.stage === stage && !hasReached(facts, rollout.spec.revision, step.phaseIndex);
    if (!history.hasPassed(rollout, step.stage, step.phaseIndex)) {
      if (!isOpen(record)) waits.push(...holdsBefore(scopeState, rollout, step, { now, previousEnd, naming }));
      if (!isOwn && !scopeState.isUnused(step.stage.name)) waits.push(describe(scopeState, step, record));
    }
    if (isOwn) break;
    previousEnd = record?.end ? Date.parse(record.end) : undefined;
  }
  return waits;
}
