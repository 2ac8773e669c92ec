import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Halt, Rollout, RolloutState, RolloutStatus, StageRecord } from '../../model/resources/rollout.ts';
import { earliest } from '../../model/values/duration.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { announcementTime, isAside, noticeOf } from '../policies/entry.ts';
import { judgeRollback } from '../rollback/progress.ts';
import { byName } from '../state/cohorts.ts';
import { hasEnded, isOpen, lacksApproval, mayReach, stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { isOverBudget } from '../state/tally.ts';
import { haltAt, haltReason } from './halt.ts';
import { holdsBefore, observeOnly, promotionLimit, rolloutCancelled, suspension } from './holds.ts';
import { judgeStage, stopped, type Verdict } from './stage.ts';

export interface Advance {
  status: RolloutStatus;
  /** When the passing of time alone may change the status. */
  wakeAt?: number;
}

interface Stop {
  state: RolloutState;
  why: Reason;
  halt?: Halt;
}

/** The status that a rollout should have now. Nothing follows from it until it has been stored. */
export function advanceRollout(scopeState: ScopeState, rollout: Rollout, now: number): Advance {
  const { history } = scopeState;
  const before = rollout.status;

  const isRevoked = history.rollbackOf(rollout.spec.revision) !== undefined;
  const isHistory = rollout !== history.current && hasEnded(rollout);
  if (before && (before.state === 'Done' ? !isRevoked : isHistory)) return { status: before };

  const records = recordsOf(scopeState, rollout);
  const stop = stopOf(scopeState, rollout);
  if (!stop) {
    // A retry after everything was rolled back starts again from the first stage.
    const stages = before?.halt?.rollBackAll ? scopeState.steps.map(blank) : records;
    return goOn(
      scopeState,
      { ...rollout, status: { state: 'Pending', stages, noticeGiven: before?.noticeGiven } },
      now,
    );
  }
  const { state, why, halt } = stop;
  const stages = records.map((record) => stopStage(record, stop));
  const noticeGiven = isRevoked ? undefined : before?.noticeGiven;
  const aside =
    (state === 'RolledBack' && scopeState.scope.entry?.deferred) || isAside(scopeState, rollout) || undefined;
  return { status: { state, ...reasonOf(why), stages, halt, noticeGiven, aside } };
}

function goOn(scopeState: ScopeState, stored: Rollout & { status: RolloutStatus }, now: number): Advance {
  const noticeGiven = noticeOf(scopeState, stored, now);
  const rollout = { ...stored, status: { ...stored.status, noticeGiven } };
  const { stages, wakeAt } = walk(scopeState, rollout, rollout.status.stages, now);
  const front = stages.find(({ state }) => state !== 'Done');
  const state = front ? (stages.some(({ start }) => start) ? 'Progressing' : 'Pending') : 'Done';
  const announces = announcementTime(scopeState, rollout) ?? 0;

  return {
    status: { state, ...reasonOf(front), stages, noticeGiven, aside: isAside(scopeState, rollout) || undefined },
    wakeAt: earliest(wakeAt, announces > now ? announces : undefined),
  };
}

/**
 * For readers: the stored status, with the controls that have been sent since it was written. No stage moves here,
 * because only the process that drives sees health.
 */
export function statusForReaders(scopeState: ScopeState, rollout: Rollout, now: number): RolloutStatus {
  const stored = rollout.status;
  if (stored?.state === 'Done' && !scopeState.history.rollbackOf(rollout.spec.revision)) {
    return { ...stored, stages: recordsOf(scopeState, rollout) };
  }
  if (stopOf(scopeState, rollout)) return advanceRollout(scopeState, rollout, now).status;
  const stages = recordsOf(scopeState, rollout);
  const isMoving = stored?.state === 'Progressing' || stored?.state === 'Pending';
  if (isMoving && stored.observedGeneration === rollout.metadata.generation) return { ...stored, stages };
  const withheld = isAside(scopeState, rollout) ? scopeState.scope.entry?.withheld : undefined;
  const why = withheld ?? because('NotDriven', 'It goes on with the next sluice run.');
  const front = stages.find(({ state }) => state !== 'Done');
  return {
    state: stages.some(({ start }) => start) ? 'Progressing' : 'Pending',
    ...why,
    stages: stages.map((record) =>
      record === front ? stopped(record, record.start ? 'Progressing' : 'Pending', why) : record,
    ),
  };
}

const blank = ({ stage, phase: pass }: RolloutStep): StageRecord => ({
  name: stage.name,
  pass: pass.name,
  state: 'Pending',
});

/** One record for each step of the layout as it is now, which may have been edited under way. */
function recordsOf(scopeState: ScopeState, rollout: Rollout): StageRecord[] {
  const state = stateOf(rollout) === 'Done' ? 'Done' : 'Pending';
  return scopeState.steps.map(
    (step) => scopeState.history.record(rollout, step.stage, step.phaseIndex) ?? { ...blank(step), state },
  );
}

function stopStage(record: StageRecord, { why, halt }: Stop): StageRecord {
  if (record.state === 'Done') return record;
  if (!isOpen(record)) return stopped(record, 'Pending', undefined);
  return stopped(record, halt ? 'Halted' : 'Blocked', why);
}

/** What keeps the whole rollout from moving forward, the weightiest cause first. */
function stopOf(scopeState: ScopeState, rollout: Rollout): Stop | undefined {
  const { history } = scopeState;
  const { spec } = rollout;
  const front = scopeState.firstUnpassedStep(rollout);
  const isCurrent = rollout === history.current;
  const halt = isCurrent && front ? haltAt(scopeState, rollout, front) : rollout.status?.halt;

  const revocation = history.rollbackOf(spec.revision);
  if (revocation === rollout && (spec.rollback || halt)) return { ...judgeRollback(scopeState, rollout), halt };
  if (revocation && revocation !== rollout) {
    const why = because(
      'RolledBackByRequest',
      `The rollback of revision ${revocation.spec.revision} went back past it.`,
    );
    return { state: 'RolledBack', why, halt };
  }
  if (spec.cancelled) return { state: 'Cancelled', why: rolloutCancelled(scopeState), halt };
  if (!isCurrent) return { ...outOfTurn(scopeState, rollout), halt };
  if (halt && front) return { state: 'Halted', why: haltReason(scopeState, rollout, front), halt };
  return pauseOf(scopeState, rollout);
}

function outOfTurn({ history, change }: ScopeState, rollout: Rollout): Stop {
  const { current, newest } = history;
  const ahead = current?.spec.revision;
  const queued = `It starts when revision ${ahead} has ended. To end that now: sluice cancel ${change} --revision ${ahead}`;
  return rollout === newest
    ? { state: 'Pending', why: because('Queued', queued) }
    : { state: 'Superseded', why: because('Superseded', `Revision ${newest?.spec.revision} took its place.`) };
}

function pauseOf(scopeState: ScopeState, rollout: Rollout): Stop | undefined {
  const pause = suspension(scopeState, rollout);
  if (pause) return { state: 'Paused', why: pause };
  const isIdle = rollout.spec.content === undefined && scopeState.targetedClusters(rollout.spec.revision).size === 0;
  return scopeState.scope.observeOnly && !isIdle ? { state: 'Pending', why: observeOnly() } : undefined;
}

/** Takes the steps in order, as far as they pass. */
function walk(scopeState: ScopeState, rollout: Rollout, records: StageRecord[], now: number) {
  const stages: StageRecord[] = [];
  let front: Verdict | undefined;
  for (const [index, step] of scopeState.steps.entries()) {
    const record = records[index] ?? blank(step);
    if (record.state === 'Done') stages.push(record);
    // A stage that was inserted before the open one sends the rollout back to it.
    else if (front) stages.push({ ...stopped(record, 'Pending', undefined), start: undefined });
    else {
      const end = stages.at(-1)?.end;
      const verdict = take(scopeState, rollout, step, { record, now, previousEnd: end ? Date.parse(end) : now });
      stages.push(verdict.record);
      if (verdict.record.state !== 'Done') front = verdict;
    }
  }
  return { stages, wakeAt: front?.wakeAt };
}

function take(
  scopeState: ScopeState,
  rollout: Rollout,
  step: RolloutStep,
  at: { record: StageRecord; now: number; previousEnd: number },
): Verdict {
  const { now } = at;
  if (!mayReach(rollout, step.stage)) return { record: stopped(at.record, 'Blocked', promotionLimit(step.stage)) };
  const [hold] = at.record.start ? [] : holdsBefore(scopeState, rollout, step, { ...at, naming: byName });
  if (hold) {
    const state = hold.reason === 'AwaitingApproval' ? 'AwaitingApproval' : 'Pending';
    return { record: stopped(at.record, state, hold), wakeAt: hold.until ? Date.parse(hold.until) : undefined };
  }
  const opening = { start: toTimestamp(now), unasked: lacksApproval(rollout, step.stage) || undefined };
  const record = at.record.start ? at.record : { ...at.record, ...opening };
  const tally = scopeState.tally(rollout, step);
  // A stage can open on failures, those of clusters that moved into it. The next advance halts it.
  if (isOverBudget(tally)) return { record: stopped(record, 'Progressing', haltReason(scopeState, rollout, step)) };
  return judgeStage({ scopeState, rollout, step, tally, record, now });
}
