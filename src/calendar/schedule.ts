import {
  defaultTimeZone,
  type ExclusionScope,
  type MaintenancePolicySpec,
} from '../model/resources/maintenance-policy.ts';
import { byStart, clipped, merged, type Span } from './spans.ts';
import { RecurringWindow } from './window.ts';
import { Zone } from './zone.ts';

export interface Exclusion extends Span {
  readonly name: string;
  readonly scope: ExclusionScope;
}

const yearOf = (time: number): number => new Date(time).getUTCFullYear();

export const nextNewYear = (time: number): number => Date.UTC(yearOf(time) + 1, 0);

/**
 * Returns how far a calendar looks ahead: to the end of the fourth year after this one, which always includes a leap
 * day.
 */
export const horizonOf = (time: number): number => Date.UTC(yearOf(time) + 5, 0);

/** A policy's windows and exclusions as spans of time. Windows are worked out a year at a time, when first needed. */
export class MaintenanceSchedule {
  readonly spec: MaintenancePolicySpec;
  readonly zone: Zone;
  /** The windows and the exclusions are in the order of the spec. */
  readonly windows: readonly RecurringWindow[];
  readonly exclusions: readonly Exclusion[];
  readonly #years = new Map<number, readonly Span[]>();

  constructor(spec: MaintenancePolicySpec) {
    const { timeZone = defaultTimeZone, windows = [], exclusions = [] } = spec;
    this.spec = spec;
    this.zone = new Zone(timeZone);
    this.windows = windows.map((window) => new RecurringWindow(window, this.zone));
    this.exclusions = exclusions.map(({ name, from, until, scope = 'All' }) => ({
      name,
      scope,
      start: this.zone.spanOf(from).start,
      end: this.zone.spanOf(until).end,
    }));
  }

  /** Returns the parts of `range` that lie in a window, merged. A policy without windows is open for all of it. */
  inWindows(range: Span): Iterable<Span> {
    return this.windows.length === 0 ? [range] : merged(this.#yearByYear(range));
  }

  /** Returns the first occurrence of any window that has not ended at `time`, neither clipped nor merged. */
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
