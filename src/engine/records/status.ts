import { because, type Reason } from '../../model/reporting/reason.ts';
import {
  baselineRevision,
  type DeliveryStatus,
  type DeliveryTarget,
  type Work,
} from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import { locksHeldBy } from '../clusters/locks.ts';
import type { Admit, Directive, DisplayedState } from '../delivery/directive.ts';
import { editsOnAdmission, statusForEdit, withEditRecord } from '../edits/record.ts';
import type { Decision } from '../kind/decision.ts';
import type { Placement } from '../state/scope-state.ts';

/** A Delivery's next status, and what follows once it has been stored. */
export interface StatusUpdate {
  status: DeliveryStatus;
  /** The driver's action may be taken. */
  act?: boolean;
  wakeAt?: number;
}

export function recordAdmission(
  status: DeliveryStatus,
  admit: Admit,
  placement: Placement,
  now: number,
): DeliveryStatus {
  const { target, exempt, edit } = admit;
  const { work } = status;
  if (work && sameJson(statusForEdit(edit, status).wanted, target)) return { ...status, work: { ...work, slot: true } };
  return {
    ...(edit === undefined ? turnedTo(target, status, placement) : status),
    edits: editsOnAdmission(status, admit, placement),
    note: undefined,
    work: {
      progress: 'Underway',
      start: toTimestamp(now),
      slot: true,
      exempt,
      edit,
      safePoint: true,
      health: 'Unknown',
      nodeLock: work?.nodeLock,
      undoable: work?.undoable,
      // What the last target set going, such as a pool's roll, goes on.
      ...(locksHeldBy(work)?.disruption && { disruption: work?.disruption, disrupting: true }),
    },
  };
}

function turnedTo(target: DeliveryTarget, status: DeliveryStatus, placement: Placement): DeliveryStatus {
  const isRestore = target.intent === 'Restore';
  const keepsLastGood = isRestore || target.revision === status.wanted?.revision;
  return {
    ...status,
    vetting: undefined,
    wanted: target,
    lastGood: keepsLastGood ? status.lastGood : lastGoodOnLeaving(status, placement),
    failure: isRestore ? status.failure : undefined,
  };
}

/** The revision being left is good if it passed the stage, or is healthy here and has not failed elsewhere. */
function lastGoodOnLeaving(
  { wanted, work, applied, lastGood, failure }: DeliveryStatus,
  { scopeState, stage }: Placement,
) {
  if (!wanted || applied !== wanted.revision || failure?.revision === applied) return lastGood;
  if (wanted.intent === 'Withdraw') return undefined;
  const rollout = scopeState.history.rollout(applied);
  if (!rollout) return applied === baselineRevision ? applied : undefined;
  if (wanted.intent === 'Restore') return applied;
  if (scopeState.history.rollbackOf(applied)) return lastGood;
  const isSound = work?.health === 'Healthy' && (!rollout.status?.halt || lastGood === undefined);
  return isSound || scopeState.history.hasPassed(rollout, stage) ? applied : lastGood;
}

/** For work that nobody will look at for now, so that it could not tell when its disruption has ended. */
export function releaseSlot(status: DeliveryStatus): DeliveryStatus {
  const { work } = status;
  return work ? { ...status, work: { ...work, slot: false, disrupting: undefined } } : status;
}

function keepsSlot(work: Work, { state, why }: DisplayedState): boolean {
  // Nobody can use it meanwhile, and a pool that goes on rolling needs it back.
  if (why?.reason === 'AllPaused') return locksHeldBy(work)?.disruption !== undefined;
  // A control plane that is being replaced may not answer. The next cluster must not take that for its turn.
  return state === 'Unreachable' && work.nodeLock === true && !work.safePoint;
}

export function recordWait(status: DeliveryStatus, directive: Directive & { do: 'rest' }, now: number): StatusUpdate {
  const { skip, notice, edit } = directive;
  const isUnavailable = ['Unreachable', 'Paused', 'Skipped'].includes(notice.state);
  const work = isUnavailable
    ? status.work && { ...status.work, slot: status.work.slot && keepsSlot(status.work, notice) }
    : releaseSlot(status).work;
  const unavailableSince = isUnavailable ? (status.unavailableSince ?? toTimestamp(now)) : undefined;
  const resting = { ...status, work, unavailableSince };
  const skipAt = skipTime(resting, directive);
  if (!skip || skipAt === undefined) return { status: resting };
  if (now < skipAt) return { status: resting, wakeAt: skipAt };
  const { revision } = skip;
  return {
    status: edit ? withEditRecord(resting, { revision, skipped: revision }) : { ...resting, skipped: revision },
  };
}

/** The time runs from when the stage opened or the cluster went away, whichever was later. */
export function skipTime(
  { unavailableSince }: DeliveryStatus,
  { skip }: Directive & { do: 'rest' },
): number | undefined {
  return skip && unavailableSince ? Math.max(skip.from, Date.parse(unavailableSince)) + skip.afterMs : undefined;
}

export function recordPreview(status: DeliveryStatus, decision: Decision): DeliveryStatus {
  const finding = decision.outcome === 'done' ? 'Nothing would change.' : `Next step: ${decision.why.message}`;
  return { ...releaseSlot(status), units: decision.units, note: because('ObserveOnly', `Observing only. ${finding}`) };
}

/** The driver could not look or act. That says nothing of the revision, but no data is not healthy. */
export function recordDriverError(
  status: DeliveryStatus,
  note: Reason,
  { stalls }: { stalls: boolean },
): DeliveryStatus {
  const { work } = status;
  const progress = stalls && work?.progress === 'Underway' ? 'Stalled' : work?.progress;
  return { ...status, note, work: work && progress && { ...work, progress, health: 'Unknown' } };
}
