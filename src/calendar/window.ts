import { type WindowSpec, windowDefaults } from '../model/resources/maintenance-policy.ts';
import { parseDuration } from '../model/values/duration.ts';
import { rrule } from '../model/values/libraries.ts';
import { expandUntil, formatRecurrence, parseRecurrence, type RecurrenceRule } from '../model/values/recurrence.ts';
import { day, hour, minute, type Span } from './spans.ts';
import { dateOf, type WallTime, type Zone } from './zone.ts';

/** One recurring window, with its defaults filled in. */
export class RecurringWindow {
  readonly rule: RecurrenceRule;
  /** Milliseconds after midnight on the wall clock. */
  readonly timeOfDay: number;
  readonly duration: number;
  readonly startDate: string | undefined;
  readonly #zone: Zone;
  #counted: { days: WallTime[]; to: WallTime } | undefined;

  constructor(spec: WindowSpec, zone: Zone) {
    const [hours = 0, minutes = 0] = (spec.start ?? windowDefaults.start).split(':').map(Number);
    this.rule = parseRecurrence(spec.recurrence ?? windowDefaults.recurrence);
    this.timeOfDay = hours * hour + minutes * minute;
    this.duration = parseDuration(spec.duration ?? windowDefaults.duration);
    this.startDate = spec.startDate;
    this.#zone = zone;
  }

  /** Returns the occurrences that overlap `range`, in order and not clipped. */
  occurrences(range: Span): Span[] {
    const latestStart = this.#latestStart();
    return this.#days(range.start - this.duration - 2 * day, range.end + day)
      .map((midnight) => this.#zone.timeOf(midnight + this.timeOfDay))
      .map((start) => ({ start, end: start + this.duration }))
      .filter(({ start, end }) => start <= latestStart && start < range.end && end > range.start);
  }

  /** Returns whether `wall` has the window's time of day. */
  startsAt(wall: WallTime): boolean {
    return wall % day === this.timeOfDay;
  }

  #latestStart(): number {
    const { UNTIL } = this.rule;
    if (UNTIL === undefined) return Infinity;
    const { start, end } = this.#zone.spanOf(expandUntil(UNTIL));
    return Math.max(start, end - 1);
  }

  /** A rule with COUNT has to be expanded from its first day for any range, so that is done once, for years ahead. */
  #days(from: WallTime, to: WallTime): WallTime[] {
    if (!this.rule.COUNT) return this.#expand(from, to);
    if (!this.#counted || this.#counted.to < to) {
      const ahead = to + 6 * 366 * day;
      this.#counted = { days: this.#expand(0, ahead), to: ahead };
    }
    return this.#counted.days.filter((midnight) => from <= midnight && midnight <= to);
  }

  /** Expands the rule on dates alone. In a time zone, RFC 5545 would drop a start that daylight saving time skips. */
  #expand(from: WallTime, to: WallTime): WallTime[] {
    // A rule without startDate gives the same days from any anchor, except in its first period.
    const anchor = (this.startDate ?? dateOf(from - 400 * day)).replaceAll('-', '');
    const rruleString = `DTSTART:${anchor}T000000Z\nRRULE:${formatRecurrence({ ...this.rule, UNTIL: undefined })}`;
    return new (rrule().RRuleTemporal)({ rruleString, maxIterations: 100_000 })
      .between(new Date(from), new Date(to), true)
      .map(({ epochMilliseconds }) => epochMilliseconds);
  }
}
