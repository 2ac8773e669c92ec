import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Calendar } from '../../../src/calendar/calendar.ts';
import { minute, minutesOf, specOf, statesOf } from '../../support/inputs/calendar-oracle.ts';

const day = 1440 * minute;
const dateOf = (time) => new Date(time).toISOString().slice(0, 10);

function policiesAround(change) {
  // Half of the starts lie where the clocks of these zones change: from 23:00 to 03:30.
  const minuteOfDay = fc.oneof(
    fc.nat(1439),
    fc.integer({ min: -4, max: 14 }).map((quarter) => (quarter * 15 + 1440) % 1440),
  );
  const timing = {
    minuteOfDay,
    minutes: fc.oneof(fc.constantFrom(30, 60, 240, 1440), fc.integer({ min: 1, max: 2000 })),
  };
  const window = fc.oneof(
    fc.record({
      ...timing,
      every: fc.constantFrom(1, 1, 2, 3),
      startDate: fc.constantFrom('2019-06-03', dateOf(change)),
    }),
    fc.record({ ...timing, days: fc.subarray(['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'], { minLength: 1 }) }),
    fc.record({ ...timing, monthDays: fc.subarray([1, 2, 3, 4, 5, 6, 27, 28, 29, 30, 31], { minLength: 1 }) }),
  );
  const scope = fc.constantFrom('All', 'NoMinorUpgrades', 'NoMinorOrNodeUpgrades');
  const exclusion = fc
    .tuple(fc.integer({ min: -3000, max: 3000 }), fc.integer({ min: 1, max: 2000 }), fc.boolean(), scope)
    .map(([offset, length, wholeDays, scope]) => {
      const [from, until] = [offset, offset + length].map((each) => change + each * minute);
      return wholeDays ? { from: dateOf(from), until: dateOf(until), scope } : { from, until, scope };
    });
  return fc.record({ windows: fc.array(window, { maxLength: 3 }), exclusions: fc.array(exclusion, { maxLength: 2 }) });
}

const question = fc.record({
  impact: fc.constantFrom('Workloads', 'ControlPlanePatch', 'NodeUpgrade', 'MinorUpgrade'),
  ignoreWindows: fc.constantFrom(false, false, false, true),
  ignoreExclusions: fc.constantFrom(false, false, false, true),
});

describe.each([
  ['Europe/Paris', '2027-03-28', 60],
  ['Europe/Paris', '2027-10-31', -60],
  ['America/Santiago', '2027-04-04', -60],
  ['America/Santiago', '2027-09-05', 60],
  ['Australia/Lord_Howe', '2027-04-04', -30],
  ['Australia/Lord_Howe', '2027-10-03', 30],
  ['Pacific/Auckland', '2028-01-01', 0],
])('%s around %s', (timeZone, date, shift) => {
  const change = Date.parse(date);
  const minutes = minutesOf(timeZone, change - 5 * day, change + 4 * day);
  // The oracle does not see windows that start before its first minute.
  const first = 2 * 1440;
  const end = change + 4 * day;
  const within = (time) => (time < end ? time : undefined);

  test(`the clocks move by ${shift} minutes`, () => {
    const offsets = minutes.map(({ wall, time }) => (wall - time) / minute);
    expect(offsets.at(-1) - offsets[0]).toBe(shift);
  });

  test('the state and its end agree with the oracle in every minute', () => {
    fc.assert(
      fc.property(policiesAround(change), question, (policy, asked) => {
        const calendar = new Calendar(specOf(timeZone, policy));
        const states = statesOf(policy, minutes, asked);
        const untils = [];
        for (let index = states.length - 2; index >= first; index--) {
          const flips = (states[index] === 'Open') !== (states[index + 1] === 'Open');
          untils[index] = flips ? minutes[index + 1].time : untils[index + 1];
        }
        const wrong = minutes.findIndex(({ time }, index) => {
          if (index < first) return false;
          const { state, until } = calendar.at(time, asked);
          const changesUnannounced =
            states[index] !== (states[index + 1] ?? states[index]) && calendar.nextChange(time) !== time + minute;
          return state !== states[index] || within(until) !== untils[index] || changesUnannounced;
        });
        expect(minutes[wrong]).toBeUndefined();
      }),
      { numRuns: 50 },
    );
  });

  test('openings are exactly the runs of open minutes', () => {
    fc.assert(
      fc.property(policiesAround(change), question, (policy, { impact }) => {
        const runs = [];
        statesOf(policy, minutes, { impact }).forEach((state, index) => {
          if (index < first || state !== 'Open') return;
          const { time } = minutes[index];
          if (runs.at(-1)?.end === time) runs.at(-1).end += minute;
          else runs.push({ start: time, end: time + minute });
        });
        const openings = [];
        for (const opening of new Calendar(specOf(timeZone, policy)).openings(minutes[first].time, impact)) {
          if (opening.start >= end) break;
          openings.push({ start: opening.start, end: Math.min(opening.end, end) });
        }
        expect(openings).toEqual(runs);
      }),
      { numRuns: 50 },
    );
  });
});
