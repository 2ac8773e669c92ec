import { describe, expect, test } from 'vitest';
import { alwaysOpen, Calendar } from '../../../src/calendar/calendar.ts';
import { take } from '../../../src/calendar/spans.ts';
import { businessDuration, splitBusinessDuration } from '../../../src/model/values/duration.ts';

const at = Date.parse;
const addon = { impact: 'Workloads' };
const paris = (spec) => new Calendar({ timeZone: 'Europe/Paris', ...spec });
const short = (time) => new Date(time).toISOString().slice(0, 16);
const openings = (calendar, from, count) => [...take(calendar.openings(at(from), 'Workloads'), count)];

test.each([
  ['skipped', '2027-03-28', ['2027-03-28T01:30', '2027-03-28T05:30', '2027-03-29T00:30', '2027-03-29T04:30']],
  ['repeated', '2027-10-31', ['2027-10-31T00:30', '2027-10-31T04:30', '2027-11-01T01:30', '2027-11-01T05:30']],
])('a start that is %s opens once, for four hours', (_, from, times) => {
  const spans = openings(paris({ windows: [{ start: '02:30' }] }), from, 2);
  expect(spans.flatMap(({ start, end }) => [short(start), short(end)])).toEqual(times);
});

test.each([
  ['FREQ=WEEKLY;INTERVAL=2;BYDAY=SA', '2020-01-04', ['2027-01-09', '2027-01-23', '2027-02-06']],
  ['FREQ=WEEKLY;BYDAY=SA', '2027-01-05', ['2027-01-09', '2027-01-16', '2027-01-23']],
  ['FREQ=WEEKLY;COUNT=3', '2026-12-23', ['2027-01-06']],
  ['FREQ=DAILY;UNTIL=20270102', undefined, ['2027-01-01', '2027-01-02']],
  ['FREQ=DAILY;UNTIL=20270102T010000Z', undefined, ['2027-01-01', '2027-01-02']],
  ['FREQ=DAILY;UNTIL=20270102T005959Z', undefined, ['2027-01-01']],
  ['FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1', undefined, ['2027-01-29', '2027-02-26', '2027-03-31']],
  ['FREQ=MONTHLY;BYDAY=+2TU', undefined, ['2027-01-12', '2027-02-09', '2027-03-09']],
  ['FREQ=MONTHLY;BYMONTHDAY=31', undefined, ['2027-01-31', '2027-03-31', '2027-05-31']],
  ['FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29', undefined, ['2028-02-29']],
  ['FREQ=YEARLY;BYMONTHDAY=15', undefined, ['2027-01-15', '2027-02-15', '2027-03-15']],
  ['FREQ=YEARLY;BYWEEKNO=1;BYDAY=MO', undefined, ['2027-01-04', '2028-01-03', '2029-01-01']],
  ['rrule:freq=weekly; byday=su, sa;', undefined, ['2027-01-02', '2027-01-03', '2027-01-09']],
])('%s from %s', (recurrence, startDate, dates) => {
  const spans = openings(paris({ windows: [{ recurrence, startDate }] }), '2027-01-01', 3);
  expect(spans.map(({ start }) => short(start).slice(0, 10))).toEqual(dates);
});

test('of several exclusions the last to end is named, and work starts in the window after it', () => {
  const exclusions = [
    { name: 'long', from: '2027-01-10', until: '2027-01-14' },
    { name: 'short', from: '2027-01-11', until: '2027-01-12' },
  ];
  expect(paris({ windows: [{}], exclusions }).at(at('2027-01-11T03:00Z'), addon)).toEqual({
    state: 'Excluded',
    exclusion: 'long',
    until: at('2027-01-15T01:00Z'),
  });
});

test('what never ends has no time', () => {
  const now = at('2027-06-01');
  expect([alwaysOpen.at(now, addon), alwaysOpen.nextChange(now)]).toEqual([{ state: 'Open' }, undefined]);
  expect(new Calendar({ windows: [{ duration: '24h' }] }).at(now, addon)).toEqual({ state: 'Open' });
  expect(paris({ windows: [{ recurrence: 'FREQ=DAILY;UNTIL=20270101' }] }).at(now, addon)).toEqual({ state: 'Closed' });
});

test('a window beyond the horizon is found by following nextChange', () => {
  const calendar = new Calendar({ windows: [{ startDate: '2040-01-01' }] });
  let time = at('2027-06-01');
  while (calendar.at(time, addon).state !== 'Open') time = calendar.nextChange(time);
  expect(short(time)).toBe('2040-01-01T02:00');
});

describe('business days', () => {
  test.each([
    ['over a weekend', '2027-01-08T09:00Z', 1, '2027-01-11T09:00'],
    ['over a holiday', '2027-05-05T09:00Z', 6, '2027-05-14T09:00'],
    ['at the same time on the clock', '2027-03-26T09:00Z', 1, '2027-03-29T08:00'],
    ['from a weekend', '2027-01-09T09:00Z', 1, '2027-01-11T23:00'],
    ["by the zone's own days", '2027-01-10T23:30Z', 1, '2027-01-11T23:30'],
    ['none', '2027-01-09T09:00Z', 0, '2027-01-09T09:00'],
  ])('%s', (_, from, days, end) => {
    expect(short(paris({ holidays: ['2027-05-06'] }).addBusinessDays(at(from), days))).toBe(end);
  });

  test('are written before the rest of a duration', () => {
    expect(['6bd', '2bd4h', '1d'].map(splitBusinessDuration)).toEqual([
      { businessDays: 6, ms: 0 },
      { businessDays: 2, ms: 14_400_000 },
      { businessDays: 0, ms: 86_400_000 },
    ]);
    expect(['', 'bd', '4h2bd', '1.5bd'].filter((text) => businessDuration.safeParse(text).success)).toEqual([]);
  });
});
