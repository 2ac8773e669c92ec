import { pauseAnnotation } from '../model/cluster.ts';
import type { DeliveryState, Target } from '../model/delivery.ts';
import { because, type Reason } from '../model/reason.ts';
import type { Rollout } from '../model/rollout.ts';
import { leftOut, type Move, nextMove, operatorHold, refreshHold } from './admission.ts';
import { isOpen } from './ledger.ts';
import { failedRevision, hasReached, isInFlight, isSkipped, type Standing, takesPart } from './standing.ts';
import type { Place } from './track.ts';
import { stoppage, waitsOf } from './waits.ts';

/** What a Delivery shows in place of its own progress. Without `why`, the cause is the cluster's own to tell. */
export interface Notice {
  state: DeliveryState;
  why?: Reason;
}

export interface Drive {
  do: 'drive';
  target: Target;
  /** The revision has yet to pass the cluster's stage, so lasting ill health is a failure. */
  onTrial: boolean;
  /** A hold gives up the slot; giving way to another target keeps it. */
  act: 'Freely' | 'UntilSafePointThenHold' | 'UntilSafePointThenGiveWay' | 'Never';
  notice?: Notice;
}

/** What is to be done about one cluster under one change. */
export type Directive =
  /** The change has nothing to do with the cluster. */
  | { do: 'forget' }
  /** Leave the cluster alone. `skip` is set while its stage is counting down `skipUnavailableAfter`. */
  | { do: 'rest'; notice: Notice; skip?: { revision: number; from: number; afterMs: number } }
  /** Ask the driver what it would do. */
  | { do: 'preview'; target: Target }
  /** Store the target and take a slot. With `needsSlot`, only when one is free. */
  | { do: 'admit'; target: Target; needsSlot: boolean }
  | Drive;

const rest = (state: DeliveryState, why?: Reason): Directive => ({ do: 'rest', notice: { state, why } });

export function direct(place: Place, standing: Standing, now: number): Directive {
  const { track } = place;
  const { current, newest } = track.ledger;
  const move = nextMove(place, standing);
  const concerned = [current, newest].some((rollout) => rollout && takesPart(standing, rollout.spec.revision));
  if (!current || (!concerned && !move)) return { do: 'forget' };
  if (standing.reachability === 'Unreachable') return unavailable(place, standing, current, { state: 'Unreachable' });
  if (standing.reachability === 'Unknown') {
    return rest('Waiting', because('Connecting', 'Sluice has yet to reach the cluster.'));
  }
  if (standing.observeOnly || track.scope.observeOnly) return preview(standing, current);
  const pause = track.surroundings.pauseAll() ?? (standing.paused ? clusterPaused() : undefined);
  if (pause) return paused(place, standing, current, pause);
  if (move && !move.hold && standing.safePoint) {
    return { do: 'admit', target: move.target, needsSlot: !standing.slot && !move.urgent };
  }
  const waiting = move?.hold ? { state: 'Waiting' as const, why: move.hold } : behind(place, standing, current, now);
  return carryOn(place, standing, move, waiting);
}

const clusterPaused = (): Reason =>
  because('ClusterPaused', `The cluster is paused. Remove its annotation ${pauseAnnotation} to go on.`);

function preview(standing: Standing, { spec: { revision } }: Rollout): Directive {
  const intent = standing.selectedBy.includes(revision) ? 'Deliver' : 'Withdraw';
  return { do: 'preview', target: { revision, pass: 0, intent, attempt: 0 } };
}

function unavailable({ track, stage }: Place, standing: Standing, current: Rollout, notice: Notice): Directive {
  const { revision } = current.spec;
  if (isSkipped(standing, current, stage)) return { do: 'rest', notice: { ...notice, state: 'Skipped' } };
  const open = current.status?.stages.find((record) => record.name === stage.name && isOpen(record));
  const afterMs = stage.skipUnavailableAfterMs;
  const counts = open?.start !== undefined && afterMs !== undefined && !stoppage(track, current);
  return { do: 'rest', notice, skip: counts ? { revision, from: Date.parse(open.start ?? ''), afterMs } : undefined };
}

/** A pause stops writing, not watching: a cluster that has what it should still reports its health. */
function paused(place: Place, standing: Standing, current: Rollout, why: Reason): Directive {
  const { wanted, progress } = standing;
  const pass = place.track.ledger.candidate(place.stage)?.pass ?? wanted?.pass ?? 0;
  if (wanted && progress === 'Finished' && hasReached(standing, current.spec.revision, pass)) {
    return { do: 'drive', target: wanted, onTrial: isOnTrial(place, wanted), act: 'Never' };
  }
  return unavailable(place, standing, current, { state: 'Paused', why });
}

function isOnTrial({ track: { ledger }, stage }: Place, { revision, pass, intent }: Target): boolean {
  const rollout = ledger.rollout(revision);
  if (!rollout || intent === 'Restore' || rollout.spec.cancelled) return false;
  return !ledger.hasPassed(rollout, stage, pass) && !ledger.revocationOf(revision);
}

/** Why the cluster does not have the current revision yet, if it should get it at all. */
function behind(place: Place, standing: Standing, current: Rollout, now: number): Notice | undefined {
  const { track } = place;
  const { revision } = current.spec;
  const hasBeenThere = standing.wanted?.undoes === revision || failedRevision(standing, track.ledger) === revision;
  const hasAllPasses = hasReached(standing, revision, track.scope.passes.length - 1);
  if (hasBeenThere || hasAllPasses || !takesPart(standing, revision)) return undefined;
  if (standing.leftOut && standing.skipped === revision) return { state: 'Skipped', why: leftOut() };
  const why = stoppage(track, current) ?? waitsOf(place, standing, current, now).at(-1) ?? notOpen(place);
  return { state: 'Waiting', why };
}

const notOpen = ({ stage }: Place): Reason =>
  because('StageNotOpen', `Stage ${stage.name} admits it as soon as sluice run has opened the stage.`);

/** The cluster keeps the target that it has. */
function carryOn(place: Place, standing: Standing, move: Move | undefined, waiting: Notice | undefined): Directive {
  const { wanted, progress, slot, refresh } = standing;
  if (!wanted) return { do: 'rest', notice: waiting ?? { state: 'Waiting', why: notOpen(place) } };
  if (progress === 'Failed' && refresh !== 'Failed') return rest('Failed');
  const drive = { do: 'drive', target: wanted, onTrial: isOnTrial(place, wanted) } as const;
  if (!isInFlight(standing)) return { ...drive, act: 'Never', notice: progress === 'Finished' ? waiting : undefined };
  if (!slot) return resume(place, standing, wanted);
  if (move && !move.hold) return { ...drive, act: 'UntilSafePointThenGiveWay' };
  return { ...drive, act: operatorHold(place, wanted) ? 'UntilSafePointThenHold' : 'Freely' };
}

/** Unfinished work that has given up its slot needs one again. */
function resume(place: Place, standing: Standing, target: Target): Directive {
  const hold = standing.safePoint ? (operatorHold(place, target) ?? refreshHold(place, standing)) : undefined;
  return hold ? rest(standing.refresh ? 'Waiting' : 'Paused', hold) : { do: 'admit', target, needsSlot: true };
}
