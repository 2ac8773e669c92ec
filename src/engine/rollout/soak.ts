import { toTimestamp } from '../../model/resources/resource.ts';
import type { Soak } from '../../model/resources/rollout.ts';

/**
 * Returns how often a soak is recorded and its clusters are observed. An ordinary delay is then never taken for a gap.
 */
export const heartbeatOf = (maxGapMs: number): number => Math.ceil(maxGapMs / 3);

/**
 * Stops a soak's clock. The time since the last heartbeat does not count, since health may have been lost during it.
 */
export const pauseSoak = (soak: Soak | undefined): Soak | undefined =>
  soak && { ...soak, observedAt: undefined, end: undefined };

export interface SoakProgress {
  soak: Soak;
  endsAt: number;
  /** When `continueSoak` must be called again. */
  nextAt: number;
}

/**
 * Counts the time since health was last recorded, given that it holds now. A gap longer than `maxGapMs`, or a
 * clock that went back, adds nothing and takes nothing away. Between heartbeats the record is returned unchanged.
 */
export function continueSoak(before: Soak | undefined, now: number, lengthMs: number, maxGapMs: number): SoakProgress {
  if (before?.end && before.elapsedMs >= lengthMs) return { soak: before, endsAt: now, nextAt: Infinity };
  const elapsedMs = before?.elapsedMs ?? 0;
  const gap = before?.observedAt ? now - Date.parse(before.observedAt) : Infinity;
  const credit = gap >= 0 && gap <= maxGapMs ? gap : undefined;
  const heartbeat = heartbeatOf(maxGapMs);
  const endsAt = now + lengthMs - elapsedMs - (credit ?? 0);
  if (before && credit !== undefined && credit < heartbeat && endsAt > now) {
    return { soak: before, endsAt, nextAt: Math.min(endsAt, now - credit + heartbeat) };
  }
  const soak = {
    start: before?.start ?? toTimestamp(now),
    elapsedMs: elapsedMs + (credit ?? 0),
    observedAt: toTimestamp(now),
  };
  return { soak, endsAt, nextAt: Math.min(endsAt, now + heartbeat) };
}
