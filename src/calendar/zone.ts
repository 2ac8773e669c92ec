import type { Temporal } from 'temporal-polyfill';
import { temporal } from '../model/values/libraries.ts';
import { contains, day, type Span } from './spans.ts';

/** What a clock on the wall shows, as the milliseconds since the epoch at which a UTC clock shows the same. */
export type WallTime = number;

export const midnightOf = (wall: WallTime): WallTime => Math.floor(wall / day) * day;

export const dateOf = (wall: WallTime): string => new Date(wall).toISOString().slice(0, 10);

/** A span over which a zone keeps one offset. It may have no start or no end. */
export interface Stretch extends Span {
  readonly offset: number;
}

const zoned = (time: number, zone: string): Temporal.ZonedDateTime =>
  temporal().Temporal.Instant.fromEpochMilliseconds(Math.floor(time)).toZonedDateTimeISO(zone);

/** An IANA time zone. Asking Temporal is slow, so it is asked only around changes of the offset. */
export class Zone {
  readonly name: string;
  readonly #stretches: Stretch[] = [];

  constructor(name: string) {
    this.name = name;
  }

  stretchAt(time: number): Stretch {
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
    return time + this.stretchAt(time).offset;
  }

  /** A time that the clocks skip moves forward by the length of the gap. Of a repeated one, the first counts. */
  timeOf(wall: WallTime): number {
    const { end, offset } = this.stretchAt(wall - day);
    if (wall + day < end) return wall - offset;
    return zoned(wall, 'UTC').toPlainDateTime().toZonedDateTime(this.name).epochMilliseconds;
  }

  /** A date is that whole day here. An RFC 3339 time is a span without length. */
  spanOf(moment: string): Span {
    const parsed = Date.parse(moment);
    if (moment.includes('T')) return { start: parsed, end: parsed };
    return { start: this.timeOf(parsed), end: this.timeOf(parsed + day) };
  }
}
