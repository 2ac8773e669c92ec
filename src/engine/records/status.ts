import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryStatus, DeliveryWork } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { locksHeldBy } from '../clusters/locks.ts';
import type { Directive, DisplayedState } from '../delivery/directive.ts';
import { withEditRecord } from '../edits/record.ts';
import type { Decision } from '../kind/decision.ts';

/** A Delivery's next status, and what follows once it has been stored. */
export interface StatusUpdate {
  status: DeliveryStatus;
  /** The driver's action may be taken. */
  act?: boolean;
  wakeAt?: number;
}

/**
 * Gives up the work's slot and disruption. Use it for work that nobody will observe for now, and that so could not tell
 * when its disruption has ended.
 */
export function releaseSlot(status: DeliveryStatus): DeliveryStatus {
  const { work } = status;
  return work ? { ...status, work: { ...work, slot: false, disrupting: undefined } } : status;
}

function keepsSlot(work: DeliveryWork, { state, why }: DisplayedState): boolean {
  // While everything is paused nobody else can use the slot, and a pool that goes on rolling needs it back.
  if (why?.reason === 'AllPaused') return locksHeldBy(work)?.disruption !== undefined;
  // A control plane that is being replaced may not answer. The next cluster must not get its slot because of that.
  return state === 'Unreachable' && work.nodeLock === true && !work.safePoint;
}

/** Returns the status of a cluster that is left alone, and skips it once `skipUnavailableAfter` has run out. */
export function recordWait(status: DeliveryStatus, directive: Directive & { do: 'wait' }, now: number): StatusUpdate {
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

/**
 * Returns when an unavailable cluster is skipped. The time runs from when the stage opened or the cluster went away,
 * whichever was later.
 */
export function skipTime(
  { unavailableSince }: DeliveryStatus,
  { skip }: Directive & { do: 'wait' },
): number | undefined {
  return skip && unavailableSince ? Math.max(skip.from, Date.parse(unavailableSince)) + skip.afterMs : undefined;
}

export function recordPreview(status: DeliveryStatus, decision: Decision): DeliveryStatus {
  const finding = decision.outcome === 'done' ? 'Nothing would change.' : `Next step: ${decision.why.message}`;
  return { ...releaseSlot(status), units: decision.units, note: because('ObserveOnly', `Observing only. ${finding}`) };
}

/**
 * Records that the driver could not observe or act. That says nothing of the revision, but the health becomes unknown.
 */
export function recordDriverError(
  status: DeliveryStatus,
  note: Reason,
  { stalls }: { stalls: boolean },
): DeliveryStatus {
  const { work } = status;
  const progress = stalls && work?.progress === 'Underway' ? 'Stalled' : work?.progress;
  return { ...status, note, work: work && progress && { ...work, progress, health: 'Unknown' } };
}
