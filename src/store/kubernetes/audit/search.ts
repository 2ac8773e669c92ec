// Every event of a hub has a key, whether it is stored alone or in a batch. Keys order the log, and are its cursors.

import type { AuditFilter } from '../../../model/audit/labels.ts';
import type { AuditEvent } from '../../../model/reporting/report.ts';

export interface KeyedEvent {
  readonly key: string;
  readonly event: AuditEvent;
}

/** Asks for the newest `count` events that match the filter, are within the times, and whose keys follow `after`. */
export interface Search {
  readonly filter: AuditFilter;
  readonly since: number;
  readonly until: number;
  readonly after: string;
  readonly count: number;
}

/** A label selector can compare whole numbers, so this label holds the milliseconds since the epoch. */
export const timeLabel = 'sluice.dev/time';

export const lastTime = 10 ** 13 - 1;

export const keyPattern = /^\d{13}-[-a-z0-9]+$/;

/**
 * An API server sorts lists only by name. So a key starts with the milliseconds left until the year 2286, and the
 * newest event comes first.
 */
export const keyOf = ({ time }: AuditEvent, suffix: string): string =>
  `${String(lastTime - Date.parse(time)).padStart(13, '0')}-${suffix}`;

/** The suffix counts down like the time, and so orders the events of one writer within one millisecond. */
export const suffixOf = (writer: string, serial: number): string =>
  `${(Number.MAX_SAFE_INTEGER - serial).toString(36)}-${writer}`;

export const timeIn = (key: string): number => lastTime - Number.parseInt(key, 10);

export const isInRange = (key: string, { since, until, after }: Search): boolean =>
  key > after && since <= timeIn(key) && timeIn(key) <= until;

/** Returns the `count` newest events, newest first, and each only once. */
export const newest = (events: readonly KeyedEvent[], count: number): KeyedEvent[] =>
  [...new Map(events.map((each) => [each.key, each])).values()]
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .slice(0, count);
