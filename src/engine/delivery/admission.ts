import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Target } from '../../model/resources/delivery.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import { holdOnOtherWork } from '../edits/holds.ts';
import { holdOnOrder } from '../ordering/dependencies.ts';
import { holdOnStart, isExempt } from '../ordering/windows.ts';
import { holdOnAdmission } from '../policies/entry.ts';
import { approvalOwed, promotionLimit, rolloutCancelled, rolloutPaused } from '../rollout/holds.ts';
import { holdOnRollback } from '../rollout/rollback-progress.ts';
import { stoppage } from '../rollout/waits.ts';
import { explainObstacle } from '../state/cluster-locks.ts';
import { attemptAt, isInFlight, isLeaving, type Standing } from '../state/delivery-facts.ts';
import { mayReach, type Offer } from '../state/rollout-history.ts';
import type { Place } from '../state/scope-state.ts';
import { isOverBudget } from '../state/tally.ts';
import { holdOnRemoval, isRelabelled } from './removal.ts';
import { forwardTarget, recoveryTarget, rollbackTarget } from './targets.ts';

/** A target that the cluster should turn to. With a hold, not yet. */
export interface Move {
  target: Target;
  hold?: Reason;
  /** It needs no slot. */
  urgent?: boolean;
  /** It is outside its window, and may only be given what it lacks. */
  exempt?: boolean;
}

export const leftOut = (): Reason =>
  because('Skipped', 'It was skipped, and gets the revision only once its stage has passed.');

/** The stage's candidate while it admits clusters to it, with what delays the next admission, if anything. */
function admitting({ track, stage }: Place): { offer: Offer; hold?: Reason } | undefined {
  const offer = track.ledger.candidate(stage);
  const rollout = track.ledger.current;
  const step = track.steps.find((each) => each.stage === stage && each.passIndex === offer?.pass);
  if (!offer || !rollout || !step || stoppage(track, rollout)) return undefined;
  if (!mayReach(rollout, stage)) return { offer, hold: promotionLimit(stage) };
  const tally = track.tally(rollout, step);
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
export function operatorHold({ track, stage }: Place, standing: Standing, target: Target): Reason | undefined {
  const rollout = track.ledger.rollout(target.revision);
  if (!rollout || target.intent === 'Restore' || isLeaving(standing)) return undefined;
  if (rollout.spec.cancelled && !track.ledger.hasPassed(rollout, stage, target.pass)) return rolloutCancelled(track);
  return rollout.spec.paused && rollout === track.ledger.current ? rolloutPaused(track) : undefined;
}

function forward(place: Place, standing: Standing): Move | undefined {
  const { ledger } = place.track;
  const open = admitting(place);
  if (open && !(standing.leftOut && standing.skipped === open.offer.revision)) {
    const target = forwardTarget(standing, open.offer, ledger);
    if (target) return { target, hold: open.hold ?? holdOnAdmission(place.track, standing, target) };
  }
  const passed = ledger.passed(place.stage);
  const target = passed && forwardTarget(standing, passed, ledger);
  if (!target) return undefined;
  const hold = operatorHold(place, standing, target) ?? approvalOwed(place.track, place.stage);
  return { target, hold: hold ?? holdOnAdmission(place.track, standing, target) };
}

function backward({ track, stage }: Place, standing: Standing): Move | undefined {
  const target = rollbackTarget(standing, stage, track.ledger);
  const revocation = target?.undoes === undefined ? undefined : track.ledger.revocationOf(target.undoes);
  return target && { target, hold: revocation && holdOnRollback(track, stage, revocation) };
}

/** Of two holds, the calendar's is the one to end last. */
function onSchedule({ track }: Place, standing: Standing, move: Move, now: number): Move {
  const errand = { track, standing, target: move.target, impact: track.scope.leastImpact };
  const closed = holdOnStart(errand, now);
  if (!closed) return move;
  return isExempt(errand) && !isInFlight(standing) ? { ...move, exempt: true } : { ...move, hold: closed };
}

/** Takes the change off one cluster, outside any rollout. */
function withdrawal({ track }: Place, standing: Standing): Target | undefined {
  const { wanted, progress } = standing;
  if (!wanted || !track.ledger.knows(wanted.revision)) return undefined;
  const { revision } = wanted;
  const attempt = attemptAt(track.ledger, revision, standing);
  const isRetried = progress === 'Failed' && wanted.attempt !== attempt;
  if (wanted.intent === 'Withdraw' && !isRetried) return undefined;
  return { revision, pass: track.scope.passes.length - 1, intent: 'Withdraw', attempt };
}

/** A kill switch waits for no slot and no window. A relabelled cluster waits for both. */
function departure(place: Place, standing: Standing, now: number): Move | undefined {
  const target = withdrawal(place, standing);
  if (!target) return undefined;
  if (standing.disabled) return inTurn(place, standing, { target, urgent: true });
  const hold = holdOnRemoval(place.track, standing);
  return hold ? { target, hold } : onSchedule(place, standing, inTurn(place, standing, { target }), now);
}

/** Holds a move for the other changes on the cluster. */
function inTurn(place: Place, standing: Standing, move: Move): Move {
  const lock = standing.obstacle?.kind === 'NodeLock' ? explainObstacle(standing.obstacle) : undefined;
  return { ...move, hold: move.hold ?? holdOnOrder(place, standing, move.target) ?? lock };
}

/** A failed cluster is made whole first. After that a newer revision beats a rollback, which it makes needless. */
export function nextMove(place: Place, standing: Standing, now: number): Move | undefined {
  if (standing.disabled || isRelabelled(place.track, standing)) return departure(place, standing, now);
  const recovery = recoveryTarget(standing, place.track.ledger);
  if (recovery) return { target: recovery, urgent: true };
  const offered = forward(place, standing);
  const ahead = offered && onSchedule(place, standing, inTurn(place, standing, offered), now);
  const move = (!ahead || ahead.hold ? backward(place, standing) : undefined) ?? ahead;
  return move && { ...move, hold: move.hold ?? holdOnOtherWork(place, standing, move.target) };
}

/**
 * Whether clusters of the stage have yet to do the first half of what it is trying out. A stalled one holds nobody.
 * Nor does one whose nodes another change holds, since that change may be waiting for the nodes of these.
 */
export function arePeersBehind({ track, stage }: Place, target: Target): boolean {
  const rollout = track.ledger.current;
  const step = track.steps.find((each) => each.stage === stage && each.passIndex === target.pass);
  if (!rollout || !step || target.intent !== 'Deliver' || track.ledger.candidate(stage)?.revision !== target.revision)
    return false;
  const isBehind = ({ half, progress, wanted, obstacle }: Standing): boolean =>
    obstacle?.kind !== 'NodeLock' &&
    (wanted?.revision !== target.revision || (half === undefined && progress === 'Underway'));
  return track.tally(rollout, step).of('pending').where(isBehind).size > 0;
}

export const awaitingPeers = ({ stage }: Place): Reason =>
  because('AwaitingPeers', `It goes on once every cluster of stage ${stage.name} has come as far.`);

/** Taking a slot again is an admission too, so it is refused to a revision that has halted or been superseded. */
export function holdOnResuming(place: Place, standing: Standing, target: Target): Reason | undefined {
  const { track, stage } = place;
  const rollout = track.ledger.rollout(target.revision);
  if (!rollout || target.intent === 'Restore' || isLeaving(standing)) return undefined;
  if (standing.refresh) return standing.refresh === 'Due' ? refreshHold(place) : undefined;
  if (track.ledger.hasPassed(rollout, stage, target.pass) && !track.ledger.revocationOf(target.revision))
    return undefined;
  if (rollout === track.ledger.current) return stoppage(track, rollout);
  return because(
    'Superseded',
    `Revision ${target.revision} was superseded before it was finished here. It waits for the newer one.`,
  );
}

/** Rendering again is held to the stage's budget, so that a bad secret does not reach every cluster. */
function refreshHold({ track, stage }: Place): Reason | undefined {
  const clusters = track.clustersIn(stage).where(({ wanted }) => wanted !== undefined);
  const failed = clusters.where(({ refresh }) => refresh === 'Failed').size;
  return failed > resolveAmount(stage.maxFailures, clusters.size, Math.floor)
    ? because(
        'RefreshFailing',
        `Delivering the revision again has failed elsewhere in stage ${stage.name}. Correct the cause, such as an edited Secret.`,
      )
    : undefined;
}
