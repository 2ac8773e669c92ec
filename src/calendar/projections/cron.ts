import type { Finding } from '../../model/reporting/reason.ts';
import type { Schedule } from '../schedule.ts';
import { day, hour, minute } from '../spans.ts';
import type { Window } from '../window.ts';
import { dateOf } from '../zone.ts';
import { Inexpressible, lostExclusions, type Projection, warning } from './projection.ts';
import { hasBegun, usesOnly, weekdaysOf } from './week.ts';

/** A line for each window, which fires when it starts. */
export function toCron(schedule: Schedule, now: number): Projection<{ schedules: string[] }> {
  const { zone, windows } = schedule;
  if (windows.length === 0) throw new Inexpressible('it has no window whose start could be a trigger');
  const lines = windows.map((window, index) => {
    const days = hasBegun(window, schedule, now) && daysOf(window);
    if (!days) throw new Inexpressible(`cron cannot name the days of windows[${index}]`);
    return `CRON_TZ=${zone.name} ${(window.timeOfDay % hour) / minute} ${Math.floor(window.timeOfDay / hour)} ${days}`;
  });
  return {
    form: { schedules: [...new Set(lines)] },
    findings: [
      { severity: 'Info', code: 'NoEnd', message: 'A cron line starts work, and does not end it at the close.' },
      ...lostExclusions(schedule, now, 'cron has none, and fires during it'),
      ...windows.flatMap((window) => unusualStarts(window, schedule, now)),
    ],
  };
}

/** Cron fires on either of its two day fields where a rule asks for both, so only one can be used. */
function daysOf(window: Window): string | undefined {
  const { FREQ, BYDAY, BYMONTHDAY, BYMONTH = '*' } = window.rule;
  const numbers = (list: string): string => list.replaceAll('+', '');
  if (usesOnly(window.rule, 'BYMONTH', 'BYMONTHDAY') && BYMONTHDAY) {
    return BYMONTHDAY.includes('-') ? undefined : numbers(`${BYMONTHDAY} ${BYMONTH} *`);
  }
  const isByWeekday = BYDAY ? !/\d/.test(BYDAY) : FREQ === 'DAILY' || FREQ === 'WEEKLY';
  if (!usesOnly(window.rule, 'BYMONTH', 'BYDAY') || !isByWeekday) return undefined;
  const days = weekdaysOf(window).sort();
  return numbers(`* ${BYMONTH} ${days.length === 7 ? '*' : days}`);
}

function unusualStarts(window: Window, { zone }: Schedule, now: number): Finding[] {
  return window.occurrences({ start: now, end: now + 365 * day }).flatMap(({ start }) => {
    const wall = zone.wallTimeOf(start);
    const { end: change } = zone.stretchAt(start);
    const isRepeated = change < Infinity && zone.wallTimeOf(change) <= wall;
    if (window.startsAt(wall) && !isRepeated) return [];
    const [fact, risk] = isRepeated ? ['repeat', 'fire twice'] : ['skip', 'miss it'];
    return [warning('DaylightSaving', `The clocks ${fact} a start on ${dateOf(wall)}; cron may ${risk}.`)];
  });
}
