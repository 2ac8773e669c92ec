import { z } from 'zod';
import type { Calendar } from '../../calendar/calendar.ts';
import { horizonOf } from '../../calendar/schedule.ts';
import { timestamp, toTimestamp } from '../../model/resources/resource.ts';

export const opening = z.object({
  start: timestamp,
  end: timestamp.optional().describe('Absent if none is in sight.'),
});
export type Opening = z.infer<typeof opening>;

/** Yields the periods in which an addon may change. Exclusions that stop only upgrades do not shorten them. */
export function* openingsOf(calendar: Calendar, from: number): Generator<Opening> {
  for (const { start, end } of calendar.openings(from, 'Workloads'))
    yield { start: toTimestamp(start), end: end < horizonOf(from) ? toTimestamp(end) : undefined };
}
