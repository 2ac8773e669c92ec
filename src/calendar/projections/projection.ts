import type { Code } from '../../model/reporting/codes.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Exclusion, Schedule } from '../schedule.ts';
import { hour } from '../spans.ts';
import type { Stretch } from '../zone.ts';

/** A policy in the terms of another system. */
export interface Projection<Form = unknown> {
  /** Absent if a finding is a Blocker. */
  readonly form?: Form;
  /** When the form has to be made anew. */
  readonly validUntil?: number;
  /** All in which the form differs from the policy. */
  readonly findings: readonly Finding[];
}

/** Thrown by a projection whose target has no form for the policy's windows. */
export class Inexpressible extends Error {}

export const warning = (code: Code, message: string): Finding => ({ severity: 'Warning', code, message });

export const exclusionsAhead = ({ exclusions }: Schedule, now: number): Exclusion[] =>
  exclusions.filter(({ end }) => end > now);

/** For a target that has no exclusions at all. */
export const lostExclusions = (schedule: Schedule, now: number, consequence: string): Finding[] =>
  exclusionsAhead(schedule, now)
    .filter(({ scope }) => scope === 'All')
    .map(({ name }) => warning('ExclusionNotExpressed', `Exclusion ${name} is left out: ${consequence}.`));

/** The offset that a form without a time zone is written for, and what to say about that. */
export interface FixedOffset extends Pick<Projection, 'validUntil' | 'findings'> {
  readonly offset: number;
}

export function fixedOffsetAt(schedule: Schedule, time: number): FixedOffset {
  const { zone, windows } = schedule;
  if (windows.length === 0) return { offset: 0, findings: [] };
  const present = zone.stretchAt(time);
  const previous = present.start > -Infinity ? zone.stretchAt(present.start - 1) : undefined;
  const stretch = previous && time < handoverAfter(previous, schedule) ? previous : present;
  if (stretch.end === Infinity) return { offset: stretch.offset, findings: [] };
  const validUntil = handoverAfter(stretch, schedule);
  const message = `This form has no time zone, and ${zone.name} changes its offset: make it anew at ${toTimestamp(validUntil)}.`;
  return { offset: stretch.offset, validUntil, findings: [warning('OffsetChanges', message)] };
}

/**
 * When the form for the next offset takes over. A window that starts under the old offset runs to its end, and
 * where the clocks go back, so must its later twin in the new form, which would otherwise open it again.
 */
function handoverAfter({ end: change, offset }: Stretch, { zone, windows }: Schedule): number {
  const lag = Math.max(0, offset - zone.stretchAt(change).offset);
  const nearby = { start: change - 2 * hour, end: change + 2 * hour };
  const ends = windows.flatMap((window) =>
    window
      .occurrences(nearby)
      .filter(({ start }) => window.startsAt(start + offset))
      .map(({ end }) => end + lag),
  );
  return Math.max(change, ...ends);
}
