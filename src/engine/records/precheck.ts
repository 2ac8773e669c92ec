import type { Announcement, DeliveryStatus, PrecheckRecord } from '../../model/resources/delivery.ts';
import { earliest } from '../../model/values/duration.ts';
import type { Precheck } from '../delivery/directive.ts';
import type { Decision } from '../kind/decision.ts';
import { releaseSlot, type StatusUpdate } from './status.ts';

/** The decision that stands in for the driver's where a cluster is only announced, or a forecast assumes success. */
export const precheckPassed: Decision = { outcome: 'done', safePoint: true };

/**
 * Records the result of a cluster's precheck. A cluster that passes gets `announcement`, unless it has been
 * announced for this revision before.
 */
export function recordPrecheck(
  status: DeliveryStatus,
  decision: Decision,
  { directive, announcement, now }: { directive: Precheck; announcement: Announcement | undefined; now: number },
): StatusUpdate {
  const { revision } = directive.target;
  const before = status.vetting?.revision === revision ? status.vetting : undefined;
  const hasPassed = decision.outcome === 'done';
  const announced = directive.announce && (before?.announced ?? (hasPassed ? announcement : undefined));
  const clearsAt = announced ? Date.parse(announced.clears) : Infinity;
  const record: PrecheckRecord = {
    revision,
    state: hasPassed ? stateOncePassed(announced, now) : 'Unfit',
    why: hasPassed ? decision.remark : decision.why,
    announced,
  };
  const { work: idle } = releaseSlot(status);
  // During a precheck nobody watches the health of the revision that the cluster has.
  const work: DeliveryStatus['work'] = idle && { ...idle, health: 'Unknown' };
  const wakeAt = earliest(decision.wakeAt, clearsAt > now ? clearsAt : undefined);
  return { status: { ...status, work, vetting: record }, wakeAt };
}

function stateOncePassed(announced: Announcement | undefined, now: number): PrecheckRecord['state'] {
  if (!announced) return 'Fit';
  return Date.parse(announced.clears) > now ? 'Announced' : 'Cleared';
}
