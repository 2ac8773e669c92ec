import type { Temporal } from 'temporal-polyfill';
import { temporal } from '../model/values/libraries.ts';
import { contains, day, type Span } from './spans.ts';

/** A local date and time, held as the milliseconds since the epoch at which a UTC clock shows the same. */
export type WallTime = number;

export const midnightOf = (wall: WallTime): WallTime => Math.floor(wall / day) * day;

export const dateOf = (wall: WallTime): string => new Date(wall).toISOString().slice(0, 10);

/** A span in which a zone keeps one UTC offset. Its start or end may be infinite. */
export interface OffsetSpan extends Span {
  readonly offset: number;
}

const zoned = (time: number, zone: string): Temporal.ZonedDateTime =>
  temporal().Temporal.Instant.fromEpochMilliseconds(Math.floor(time)).toZonedDateTimeISO(zone);

/**
 * An IANA time zone. Temporal is slow, so the offsets are cached, and Temporal converts only times near a change of
 * offset.
 */
export class Zone {
  readonly name: string;
  readonly #stretches: OffsetSpan[] = [];

  constructor(name: string) {
    this.name = name;
  }

  offsetSpanAt(time: number): OffsetSpan {
    const known = this.#stretches.find((stretch) => contains(stretch, time));
    if (known) return known;
    const here = zoned(time, this.name);
    const stretch = {
      start: here.add({ milliseconds: 1 }).getTimeZoneTransition('previous')?.epochMilliseconds ?? -Infinity,
      end: here.getTimeZoneTransition('next')?.epochMilliseconds ?? Infinity,
      offset: here.offsetNanoseconds / 1e6,
    };
    this.#stretches.push(stretch);
    return stretch;
  }

  wallTimeOf(time: number): WallTime {
    return time + this.offsetSpanAt(time).offset;
  }

  /**
   * Converts a local time. One that the clocks skip moves forward by the length of the gap. One that they repeat gives
   * the first.
   */
  timeOf(wall: WallTime): number {
    const { end, offset } = this.offsetSpanAt(wall - day);
    if (wall + day < end) return wall - offset;
    return zoned(wall, 'UTC').toPlainDateTime().toZonedDateTime(this.name).epochMilliseconds;
  }

  /** Returns the whole day in this zone for a date, and an empty span for an RFC 3339 time. */
  spanOf(moment: string): Span {
    const parsed = Date.parse(moment);
    if (moment.includes('T')) return { start: parsed, end: parsed };
    return { start: this.timeOf(parsed), end: this.timeOf(parsed + day) };
  }
}
