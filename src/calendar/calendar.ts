import type { ExclusionScope, MaintenancePolicySpec } from '../model/resources/maintenance-policy.ts';
import { type Exclusion, horizonOf, MaintenanceSchedule, nextNewYear } from './schedule.ts';
import { byStart, contains, day, type Span, without } from './spans.ts';
import { midnightOf, type WallTime } from './zone.ts';

/**
 * An impact is what a piece of work does to a cluster, and decides which exclusions apply. An addon's is `Workloads`.
 */
export const impacts = ['Workloads', 'ControlPlanePatch', 'NodeUpgrade', 'MinorUpgrade'] as const;
export type Impact = (typeof impacts)[number];

const excludedBy: Record<ExclusionScope, readonly Impact[]> = {
  All: impacts,
  NoMinorOrNodeUpgrades: ['NodeUpgrade', 'MinorUpgrade'],
  NoMinorUpgrades: ['MinorUpgrade'],
};

export interface CalendarQuery {
  readonly impact: Impact;
  readonly ignoreWindows?: boolean;
  readonly ignoreExclusions?: boolean;
}

/**
 * Whether work may start. In the state Open, `until` is when that ends; otherwise it is when work may next start. It is
 * absent if that time is past the horizon.
 */
export type Availability =
  | { readonly state: 'Open'; readonly until?: number }
  /** `delayedBy` is the exclusion that covers the start of the next window. */
  | { readonly state: 'Closed'; readonly delayedBy?: string; readonly until?: number }
  | { readonly state: 'Excluded'; readonly exclusion: string; readonly until?: number };

/** A span in which no window or exclusion starts or ends. An answer holds for all of it, and so can be cached. */
interface CachedSpan extends Span {
  readonly answers: Map<string, Availability>;
}

const cachedSpansKept = 8;

/** Answers when a MaintenancePolicy lets work start. Times are milliseconds since the epoch. */
export class Calendar {
  readonly onClose: 'Finish' | 'Pause';
  readonly #schedule: MaintenanceSchedule;
  readonly #holidays: ReadonlySet<WallTime>;
  #cachedSpans: CachedSpan[] = [];

  constructor(spec: MaintenancePolicySpec) {
    this.onClose = spec.onClose ?? 'Finish';
    this.#schedule = new MaintenanceSchedule(spec);
    this.#holidays = new Set(spec.holidays?.map((date) => Date.parse(date)));
  }

  /**
   * Returns the spans in which work may start: the windows, merged, without the exclusions. They are clipped at `from`
   * and at the horizon.
   */
  openings(from: number, impact: Impact): Iterable<Span> {
    return this.#openings(from, { impact });
  }

  at(time: number, query: CalendarQuery): Availability {
    const { answers } = this.#cachedSpanAt(time);
    const key = `${query.impact} ${query.ignoreWindows === true} ${query.ignoreExclusions === true}`;
    let answer = answers.get(key);
    if (!answer) {
      answer = this.#answer(time, query);
      answers.set(key, answer);
    }
    return answer;
  }

  /** Returns the first moment after `time` at which any answer of `at` may change. */
  nextChange(time: number): number | undefined {
    const { end } = this.#cachedSpanAt(time);
    return end === Infinity ? undefined : end;
  }

  /**
   * Returns the same time of day, `days` business days later. From a weekend or a holiday, the count starts when the
   * next business day does, so that each day counted is a whole one.
   */
  addBusinessDays(time: number, days: number): number {
    if (days === 0) return time;
    const { zone } = this.#schedule;
    let wall = zone.wallTimeOf(time);
    while (!this.#isBusinessDay(wall)) wall = midnightOf(wall) + day;
    for (let left = days; left > 0; ) {
      wall += day;
      if (this.#isBusinessDay(wall)) left--;
    }
    return zone.timeOf(wall);
  }

  /** Returns the time at which the wall clock shows `ms` after the start of next month's first business day. */
  intoNextMonth(time: number, ms: number): number {
    const { zone } = this.#schedule;
    const today = new Date(zone.wallTimeOf(time));
    let wall = Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + 1);
    while (!this.#isBusinessDay(wall)) wall += day;
    return zone.timeOf(wall + ms);
  }

  #isBusinessDay(wall: WallTime): boolean {
    const weekday = new Date(wall).getUTCDay();
    return weekday !== 0 && weekday !== 6 && !this.#holidays.has(midnightOf(wall));
  }

  #exclusions({ impact, ignoreExclusions }: CalendarQuery): Exclusion[] {
    if (ignoreExclusions) return [];
    return this.#schedule.exclusions.filter(({ scope }) => excludedBy[scope].includes(impact)).sort(byStart);
  }

  #openings(from: number, query: CalendarQuery): Iterable<Span> {
    const range = { start: from, end: horizonOf(from) };
    return without(query.ignoreWindows ? [range] : this.#schedule.inWindows(range), this.#exclusions(query));
  }

  #answer(time: number, query: CalendarQuery): Availability {
    const [next] = this.#openings(time, query);
    if (next?.start === time) return { state: 'Open', until: next.end < horizonOf(time) ? next.end : undefined };
    const until = next?.start;
    const exclusion = this.#exclusionAt(time, query);
    if (exclusion !== undefined) return { state: 'Excluded', exclusion, until };
    const [window] = this.#schedule.inWindows({ start: time, end: horizonOf(time) });
    const delayedBy = window && this.#exclusionAt(window.start, query);
    return { state: 'Closed', ...(delayedBy !== undefined && { delayedBy }), until };
  }

  /** Of the exclusions that apply at `time`, returns the name of the one that ends last. */
  #exclusionAt(time: number, query: CalendarQuery): string | undefined {
    return this.#exclusions(query)
      .filter((exclusion) => contains(exclusion, time))
      .sort((a, b) => b.end - a.end)[0]?.name;
  }

  #cachedSpanAt(time: number): CachedSpan {
    const known = this.#cachedSpans.find((span) => contains(span, time));
    if (known) return known;
    const edges = this.#schedule.exclusions.flatMap(({ start, end }) => [start, end]).filter((edge) => edge > time);
    const span = { start: time, end: Math.min(this.#nextWindowEdge(time), ...edges), answers: new Map() };
    this.#cachedSpans = [span, ...this.#cachedSpans.slice(0, cachedSpansKept - 1)];
    return span;
  }

  #nextWindowEdge(time: number): number {
    if (this.#schedule.windows.length === 0) return Infinity;
    const horizon = horizonOf(time);
    const [next] = this.#schedule.inWindows({ start: time, end: horizon });
    const edge = next?.start === time ? next.end : next?.start;
    // The horizon moves on at New Year, and a window may then come into view.
    return edge !== undefined && edge < horizon ? edge : nextNewYear(time);
  }
}

/** The calendar of a cluster that has no policy. */
export const alwaysOpen = new Calendar({});
