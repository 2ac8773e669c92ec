import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import { explainObstacle } from '../clusters/locks.ts';
import { holdOnOtherWork } from '../edits/holds.ts';
import { holdOnOrder } from '../ordering/dependencies.ts';
import { holdOnStart, isExempt } from '../ordering/windows.ts';
import { holdOnAdmission } from '../policies/entry.ts';
import { holdOnRollback } from '../rollback/progress.ts';
import { approvalOwed, promotionLimit, rolloutCancelled, rolloutPaused } from '../rollout/holds.ts';
import { whyStopped } from '../rollout/waits.ts';
import { attemptAt, type DeliveryFacts, isInFlight, isLeaving } from '../state/delivery-facts.ts';
import { mayReach, type Offer } from '../state/rollout-history.ts';
import type { Placement } from '../state/scope-state.ts';
import { isOverBudget } from '../state/tally.ts';
import { forwardTarget, recoveryTarget, rollbackTarget } from './forward-target.ts';
import { holdOnRemoval, isRelabelled } from './relabelling.ts';

/** A target that the cluster should turn to. With a hold, not yet. */
export interface Move {
  target: DeliveryTarget;
  hold?: Reason;
  /** It needs no slot. */
  urgent?: boolean;
  /** It is outside its window, and may only be given what it lacks. */
  exempt?: boolean;
}

export const leftOut = (): Reason =>
  because('Skipped', 'It was skipped, and gets the revision only once its stage has passed.');

/** The stage's candidate while it admits clusters to it, with what delays the next admission, if anything. */
function admitting({ scopeState, stage }: Placement): { offer: Offer; hold?: Reason } | undefined {
  const offer = scopeState.history.candidate(stage);
  const rollout = scopeState.history.current;
  const step = scopeState.steps.find((each) => each.stage === stage && each.phaseIndex === offer?.pass);
  if (!offer || !rollout || !step || whyStopped(scopeState, rollout)) return undefined;
  if (!mayReach(rollout, stage)) return { offer, hold: promotionLimit(stage) };
  const tally = scopeState.tally(rollout, step);
  // The failure is stored before the halt is. No cluster may slip in between the two.
  if (isOverBudget(tally)) return undefined;
  if (tally.of('unhealthy', 'drifted', 'gated', 'unobserved').size === 0) return { offer };
  return {
    offer,
    hold: because(
      'PeersNotHealthy',
      'It starts once the clusters that went before it are seen healthy, have not drifted, and pass their gates.',
    ),
  };
}

/** An operator's pause or cancellation of the rollout that `target` belongs to. Neither holds a rollback. */
export function operatorHold(
  { scopeState, stage }: Placement,
  facts: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  const rollout = scopeState.history.rollout(target.revision);
  if (!rollout || target.intent === 'Restore' || isLeaving(facts)) return undefined;
  if (rollout.spec.cancelled && !scopeState.history.hasPassed(rollout, stage, target.pass))
    return rolloutCancelled(scopeState);
  return rollout.spec.paused && rollout === scopeState.history.current ? rolloutPaused(scopeState) : undefined;
}

function forward(placement: Placement, facts: DeliveryFacts): Move | undefined {
  const { history } = placement.scopeState;
  const open = admitting(placement);
  if (open && !(facts.leftOut && facts.skipped === open.offer.revision)) {
    const target = forwardTarget(facts, open.offer, history);
    if (target) return { target, hold: open.hold ?? holdOnAdmission(placement.scopeState, facts, target) };
  }
  const passed = history.passed(placement.stage);
  const target = passed && forwardTarget(facts, passed, history);
  if (!target) return undefined;
  const hold = operatorHold(placement, facts, target) ?? approvalOwed(placement.scopeState, placement.stage);
  return { target, hold: hold ?? holdOnAdmission(placement.scopeState, facts, target) };
}

function backward({ scopeState, stage }: Placement, facts: DeliveryFacts): Move | undefined {
  const target = rollbackTarget(facts, stage, scopeState.history);
  const revocation = target?.undoes === undefined ? undefined : scopeState.history.rollbackOf(target.undoes);
  return target && { target, hold: revocation && holdOnRollback(scopeState, stage, revocation) };
}

/** Of two holds, the calendar's is the one to end last. */
function onSchedule({ scopeState }: Placement, facts: DeliveryFacts, move: Move, now: number): Move {
  const query = { scopeState, facts, target: move.target, impact: scopeState.scope.leastImpact };
  const closed = holdOnStart(query, now);
  if (!closed) return move;
  return isExempt(query) && !isInFlight(facts) ? { ...move, exempt: true } : { ...move, hold: closed };
}

/** Takes the change off one cluster, outside any rollout. */
function withdrawal({ scopeState }: Placement, facts: DeliveryFacts): DeliveryTarget | undefined {
  const { wanted, progress } = facts;
  if (!wanted || !scopeState.history.knows(wanted.revision)) return undefined;
  const { revision } = wanted;
  const attempt = attemptAt(scopeState.history, revision, facts);
  const isRetried = progress === 'Failed' && wanted.attempt !== attempt;
  if (wanted.intent === 'Withdraw' && !isRetried) return undefined;
  return { revision, pass: scopeState.scope.phases.length - 1, intent: 'Withdraw', attempt };
}

/** A kill switch waits for no slot and no window. A relabelled cluster waits for both. */
function departure(placement: Placement, facts: DeliveryFacts, now: number): Move | undefined {
  const target = withdrawal(placement, facts);
  if (!target) return undefined;
  if (facts.disabled) return inTurn(placement, facts, { target, urgent: true });
  const hold = holdOnRemoval(placement.scopeState, facts);
  return hold ? { target, hold } : onSchedule(placement, facts, inTurn(placement, facts, { target }), now);
}

/** Holds a move for the other changes on the cluster. */
function inTurn(placement: Placement, facts: DeliveryFacts, move: Move): Move {
  const lock = facts.obstacle?.kind === 'NodeLock' ? explainObstacle(facts.obstacle) : undefined;
  return { ...move, hold: move.hold ?? holdOnOrder(placement, facts, move.target) ?? lock };
}

/** A failed cluster is made whole first. After that a newer revision beats a rollback, which it makes needless. */
export function nextMove(placement: Placement, facts: DeliveryFacts, now: number): Move | undefined {
  if (facts.disabled || isRelabelled(placement.scopeState, facts)) return departure(placement, facts, now);
  const recovery = recoveryTarget(facts, placement.scopeState.history);
  if (recovery) return { target: recovery, urgent: true };
  const offered = forward(placement, facts);
  const ahead = offered && onSchedule(placement, facts, inTurn(placement, facts, offered), now);
  const move = (!ahead || ahead.hold ? backward(placement, facts) : undefined) ?? ahead;
  return move && { ...move, hold: move.hold ?? holdOnOtherWork(placement, facts, move.target) };
}

/**
 * Whether clusters of the stage have yet to do the first half of what it is trying out. A stalled one holds nobody.
 * Nor does one whose nodes another change holds, since that change may be waiting for the nodes of these.
 */
export function arePeersBehind({ scopeState, stage }: Placement, target: DeliveryTarget): boolean {
  const rollout = scopeState.history.current;
  const step = scopeState.steps.find((each) => each.stage === stage && each.phaseIndex === target.pass);
  if (
    !rollout ||
    !step ||
    target.intent !== 'Deliver' ||
    scopeState.history.candidate(stage)?.revision !== target.revision
  )
    return false;
  const isBehind = ({ half, progress, wanted, obstacle }: DeliveryFacts): boolean =>
    obstacle?.kind !== 'NodeLock' &&
    (wanted?.revision !== target.revision || (half === undefined && progress === 'Underway'));
  return scopeState.tally(rollout, step).of('pending').where(isBehind).size > 0;
}

export const awaitingPeers = ({ stage }: Placement): Reason =>
  because('AwaitingPeers', `It goes on once every cluster of stage ${stage.name} has come as far.`);

/** Taking a slot again is an admission too, so it is refused to a revision that has halted or been superseded. */
export function holdOnResuming(placement: Placement, facts: DeliveryFacts, target: DeliveryTarget): Reason | undefined {
  const { scopeState, stage } = placement;
  const rollout = scopeState.history.rollout(target.revision);
  if (!rollout || target.intent === 'Restore' || isLeaving(facts)) return undefined;
  if (facts.refresh) return facts.refresh === 'Due' ? refreshHold(placement) : undefined;
  if (scopeState.history.hasPassed(rollout, stage, target.pass) && !scopeState.history.rollbackOf(target.revision))
    return undefined;
  if (rollout === scopeState.history.current) return whyStopped(scopeState, rollout);
  return because(
    'Superseded',
    `Revision ${target.revision} was superseded before it was finished here. It waits for the newer one.`,
  );
}

/** Rendering again is held to the stage's budget, so that a bad secret does not reach every cluster. */
function refreshHold({ scopeState, stage }: Placement): Reason | undefined {
  const clusters = scopeState.clustersIn(stage).where(({ wanted }) => wanted !== undefined);
  const failed = clusters.where(({ refresh }) => refresh === 'Failed').size;
  return failed > resolveAmount(stage.maxFailures, clusters.size, Math.floor)
    ? because(
        'RefreshFailing',
        `Delivering the revision again has failed elsewhere in stage ${stage.name}. Correct the cause, such as an edited Secret.`,
      )
    : undefined;
}
