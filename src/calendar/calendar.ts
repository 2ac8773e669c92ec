import type { ExclusionScope, MaintenancePolicySpec } from '../model/resources/maintenance-policy.ts';
import { type Exclusion, horizonOf, nextNewYear, Schedule } from './schedule.ts';
import { byStart, contains, day, type Span, without } from './spans.ts';
import { midnightOf, type WallTime } from './zone.ts';

/** What a piece of work does to a cluster, which decides the exclusions that apply. Addons are `Workloads`. */
export const impacts = ['Workloads', 'ControlPlanePatch', 'NodeUpgrade', 'MinorUpgrade'] as const;
export type Impact = (typeof impacts)[number];

const excludedBy: Record<ExclusionScope, readonly Impact[]> = {
  All: impacts,
  NoMinorOrNodeUpgrades: ['NodeUpgrade', 'MinorUpgrade'],
  NoMinorUpgrades: ['MinorUpgrade'],
};

export interface Question {
  readonly impact: Impact;
  readonly ignoreWindows?: boolean;
  readonly ignoreExclusions?: boolean;
}

/** `until` is when Open ends, or else when work may next start. It is absent if that is not within the horizon. */
export type Availability =
  | { readonly state: 'Open'; readonly until?: number }
  | { readonly state: 'Closed'; readonly until?: number }
  | { readonly state: 'Excluded'; readonly exclusion: string; readonly until?: number };

/** A span in which no window or exclusion starts or ends, with the answers given in it so far. */
interface Lull extends Span {
  readonly answers: Map<string, Availability>;
}

const lullsKept = 8;

/** When a maintenance policy lets work start. Times are milliseconds since the epoch. */
export class Calendar {
  readonly onClose: 'Finish' | 'Pause';
  readonly #schedule: Schedule;
  readonly #holidays: ReadonlySet<WallTime>;
  #lulls: Lull[] = [];

  constructor(spec: MaintenancePolicySpec) {
    this.onClose = spec.onClose ?? 'Finish';
    this.#schedule = new Schedule(spec);
    this.#holidays = new Set(spec.holidays?.map((date) => Date.parse(date)));
  }

  /** Merged windows with exclusions taken out. One is cut short where it crosses `from` or the horizon. */
  openings(from: number, impact: Impact): Iterable<Span> {
    return this.#openings(from, { impact });
  }

  at(time: number, question: Question): Availability {
    const { answers } = this.#lullAt(time);
    const key = `${question.impact} ${question.ignoreWindows === true} ${question.ignoreExclusions === true}`;
    let answer = answers.get(key);
    if (!answer) {
      answer = this.#answer(time, question);
      answers.set(key, answer);
    }
    return answer;
  }

  /** The first moment after `time` at which any answer of `at` may change. */
  nextChange(time: number): number | undefined {
    const { end } = this.#lullAt(time);
    return end === Infinity ? undefined : end;
  }

  /**
   * The same time of day, `days` business days later. From a weekend or a holiday, the count starts when the next
   * business day does, so that each day counted is a whole one.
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

  /** `ms` on the clock after the midnight that begins the first business day of the next month. */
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

  #exclusions({ impact, ignoreExclusions }: Question): Exclusion[] {
    if (ignoreExclusions) return [];
    return this.#schedule.exclusions.filter(({ scope }) => excludedBy[scope].includes(impact)).sort(byStart);
  }

  #openings(from: number, question: Question): Iterable<Span> {
    const range = { start: from, end: horizonOf(from) };
    return without(question.ignoreWindows ? [range] : this.#schedule.inWindows(range), this.#exclusions(question));
  }

  #answer(time: number, question: Question): Availability {
    const [next] = this.#openings(time, question);
    if (next?.start === time) return { state: 'Open', until: next.end < horizonOf(time) ? next.end : undefined };
    const [lastToEnd] = this.#exclusions(question)
      .filter((exclusion) => contains(exclusion, time))
      .sort((a, b) => b.end - a.end);
    return lastToEnd
      ? { state: 'Excluded', exclusion: lastToEnd.name, until: next?.start }
      : { state: 'Closed', until: next?.start };
  }

  #lullAt(time: number): Lull {
    const known = this.#lulls.find((lull) => contains(lull, time));
    if (known) return known;
    const edges = this.#schedule.exclusions.flatMap(({ start, end }) => [start, end]).filter((edge) => edge > time);
    const lull = { start: time, end: Math.min(this.#nextWindowEdge(time), ...edges), answers: new Map() };
    this.#lulls = [lull, ...this.#lulls.slice(0, lullsKept - 1)];
    return lull;
  }

  #nextWindowEdge(time: number): number {
    if (this.#schedule.windows.length === 0) return Infinity;
    const horizon = horizonOf(time);
    const [next] = this.#schedule.inWindows({ start: time, end: horizon });
    const edge = next?.start === time ? next.end : next?.start;
    // The horizon moves on at New Year, and may then show an edge.
    return edge !== undefined && edge < horizon ? edge : nextNewYear(time);
  }
}

/** The calendar of a cluster that has no policy. */
export const alwaysOpen = new Calendar({});
