import { resolveAmount } from '../model/amount.ts';
import type { Target } from '../model/delivery.ts';
import { because, type Reason } from '../model/reason.ts';
import { promotionLimit, rolloutCancelled, rolloutPaused } from './holds.ts';
import { mayReach, type Offer } from './ledger.ts';
import { holdOnRollback } from './rollback.ts';
import type { Standing } from './standing.ts';
import { isOverBudget } from './tally.ts';
import { forwardTarget, recoveryTarget, rollbackTarget } from './targets.ts';
import type { Place } from './track.ts';
import { stoppage } from './waits.ts';

/** A target that the cluster should turn to. With a hold, not yet. */
export interface Move {
  target: Target;
  hold?: Reason;
  /** It needs no slot. */
  urgent?: boolean;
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
  if (tally.of('unhealthy', 'unobserved').size === 0) return { offer };
  return {
    offer,
    hold: because('PeersNotHealthy', 'It starts once the clusters that went before it are seen healthy.'),
  };
}

/** An operator's pause or cancellation of the rollout that `target` belongs to. Neither holds a rollback. */
export function operatorHold({ track, stage }: Place, target: Target): Reason | undefined {
  const rollout = track.ledger.rollout(target.revision);
  if (!rollout || target.intent === 'Restore') return undefined;
  if (rollout.spec.cancelled && !track.ledger.hasPassed(rollout, stage, target.pass)) return rolloutCancelled(track);
  return rollout.spec.paused && rollout === track.ledger.current ? rolloutPaused(track) : undefined;
}

function forward(place: Place, standing: Standing): Move | undefined {
  const { ledger } = place.track;
  const open = admitting(place);
  if (open && !(standing.leftOut && standing.skipped === open.offer.revision)) {
    const target = forwardTarget(standing, open.offer, ledger);
    if (target) return { target, hold: open.hold };
  }
  const passed = ledger.passed(place.stage);
  const target = passed && forwardTarget(standing, passed, ledger);
  return target && { target, hold: operatorHold(place, target) };
}

function backward({ track, stage }: Place, standing: Standing): Move | undefined {
  const target = rollbackTarget(standing, stage, track.ledger);
  const revocation = target?.undoes === undefined ? undefined : track.ledger.revocationOf(target.undoes);
  return target && { target, hold: revocation && holdOnRollback(track, stage, revocation) };
}

/** A failed cluster is made whole first. After that a newer revision beats a rollback, which it makes needless. */
export function nextMove(place: Place, standing: Standing): Move | undefined {
  const { ledger } = place.track;
  const recovery = recoveryTarget(standing, ledger);
  if (recovery) return { target: recovery, urgent: true };
  const ahead = forward(place, standing);
  const isDetour = ahead && ahead.hold !== undefined;
  return (!ahead || isDetour ? backward(place, standing) : undefined) ?? ahead;
}

/** Rendering again is held to the stage's budget, so that a bad secret does not reach every cluster. */
export function refreshHold({ track, stage }: Place, standing: Standing): Reason | undefined {
  if (standing.refresh !== 'Due') return undefined;
  const clusters = track.clustersIn(stage).where(({ wanted }) => wanted !== undefined);
  const failed = clusters.where(({ refresh }) => refresh === 'Failed').size;
  return failed > resolveAmount(stage.maxFailures, clusters.size, Math.floor)
    ? because(
        'RefreshFailing',
        `A changed secret or label has failed elsewhere in stage ${stage.name}. Correct it to go on.`,
      )
    : undefined;
}
