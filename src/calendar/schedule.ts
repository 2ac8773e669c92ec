import {
  defaultTimeZone,
  type ExclusionScope,
  type MaintenancePolicySpec,
} from '../model/resources/maintenance-policy.ts';
import { byStart, clipped, merged, type Span } from './spans.ts';
import { Window } from './window.ts';
import { Zone } from './zone.ts';

export interface Exclusion extends Span {
  readonly name: string;
  readonly scope: ExclusionScope;
}

const yearOf = (time: number): number => new Date(time).getUTCFullYear();

export const nextNewYear = (time: number): number => Date.UTC(yearOf(time) + 1, 0);

/** A calendar looks to the end of the fourth year after the present one, and so always past a leap day. */
export const horizonOf = (time: number): number => Date.UTC(yearOf(time) + 5, 0);

/** A policy's windows and exclusions as spans of time. Windows are worked out a year at a time, when first needed. */
export class Schedule {
  readonly spec: MaintenancePolicySpec;
  readonly zone: Zone;
  /** In the order of the spec, as are the exclusions. */
  readonly windows: readonly Window[];
  readonly exclusions: readonly Exclusion[];
  readonly #years = new Map<number, readonly Span[]>();

  constructor(spec: MaintenancePolicySpec) {
    const { timeZone = defaultTimeZone, windows = [], exclusions = [] } = spec;
    this.spec = spec;
    this.zone = new Zone(timeZone);
    this.windows = windows.map((window) => new Window(window, this.zone));
    this.exclusions = exclusions.map(({ name, from, until, scope = 'All' }) => ({
      name,
      scope,
      start: this.zone.spanOf(from).start,
      end: this.zone.spanOf(until).end,
    }));
  }

  /** The parts of `range` that lie in a window, merged. Without windows, that is all of it. */
  inWindows(range: Span): Iterable<Span> {
    return this.windows.length === 0 ? [range] : merged(this.#yearByYear(range));
  }

  /** The first occurrence of any window that has not ended at `time`, whole and not merged. */
  nextOccurrence(time: number): Span | undefined {
    const range = { start: time, end: horizonOf(time) };
    return this.windows.flatMap((window) => window.occurrences(range)).sort(byStart)[0];
  }

  *#yearByYear(range: Span): Generator<Span> {
    for (let year = yearOf(range.start); year <= yearOf(range.end - 1); year++) yield* clipped(this.#year(year), range);
  }

  #year(year: number): readonly Span[] {
    let spans = this.#years.get(year);
    if (!spans) {
      const range = { start: Date.UTC(year, 0), end: Date.UTC(year + 1, 0) };
      spans = [...clipped(merged(this.windows.flatMap((window) => window.occurrences(range)).sort(byStart)), range)];
      this.#years.set(year, spans);
    }
    return spans;
  }
}
