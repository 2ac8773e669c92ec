/**
 * This file evaluates the calendar's rules one minute at a time. It shares no code and no library with the calendar.
 */
export const minute = 60_000;
const day = 1440 * minute;
const dayNames = ['SU', 'MO', 'TU', 'WE', 'TH', 'FR', 'SA'];

/** Returns every minute of a range, with what a clock in the zone shows then. */
export function minutesOf(timeZone, from, to) {
  const format = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return Array.from({ length: (to - from) / minute }, (_, index) => {
    const time = from + index * minute;
    const clock = format.format(time);
    return { time, date: clock.slice(0, 10), wall: Date.parse(`${clock.replace(' ', 'T')}Z`) };
  });
}

function fallsOn({ days, monthDays, every, startDate }, midnight) {
  const date = new Date(midnight);
  if (days) return days.includes(dayNames[date.getUTCDay()]);
  if (monthDays) return monthDays.includes(date.getUTCDate());
  const since = (midnight - Date.parse(startDate)) / day;
  return since >= 0 && since % every === 0;
}

/** A window starts when the clock first shows its time or, if it never does, when the old clock would have. */
function startsOf(window, minutes) {
  const starts = new Map();
  const consider = (wall, index) => {
    const midnight = wall - window.minuteOfDay * minute;
    if (midnight % day === 0 && !starts.has(midnight) && fallsOn(window, midnight)) starts.set(midnight, index);
  };
  minutes.forEach(({ wall }, index) => {
    const expected = (minutes[index - 1]?.wall ?? wall) + minute;
    for (let skipped = expected; skipped < wall; skipped += minute) {
      consider(skipped, index + (skipped - expected) / minute);
    }
    consider(wall, index);
  });
  return starts.values();
}

const forbids = {
  All: () => true,
  NoMinorUpgrades: (impact) => impact === 'MinorUpgrade',
  NoMinorOrNodeUpgrades: (impact) => impact.endsWith('Upgrade'),
};

/** Returns the state in each minute. */
export function statesOf({ windows, exclusions }, minutes, { impact, ignoreWindows, ignoreExclusions }) {
  const states = minutes.map(() => (ignoreWindows || windows.length === 0 ? 'Open' : 'Closed'));
  for (const window of windows) {
    for (const start of startsOf(window, minutes)) states.fill('Open', start, start + window.minutes);
  }
  for (const { from, until, scope } of ignoreExclusions ? [] : exclusions) {
    if (!forbids[scope](impact)) continue;
    minutes.forEach(({ time, date }, index) => {
      const begun = typeof from === 'string' ? date >= from : time >= from;
      const over = typeof until === 'string' ? date > until : time >= until;
      if (begun && !over) states[index] = 'Excluded';
    });
  }
  return states;
}

/** Returns the same policy as a user would write it. */
export function specOf(timeZone, { windows, exclusions }) {
  const written = (moment) => (typeof moment === 'string' ? moment : new Date(moment).toISOString());
  const ruleOf = ({ days, monthDays, every }) => {
    if (days) return `FREQ=WEEKLY;BYDAY=${days}`;
    return monthDays ? `FREQ=MONTHLY;BYMONTHDAY=${monthDays}` : `FREQ=DAILY;INTERVAL=${every}`;
  };
  return {
    timeZone,
    windows: windows.map((window) => ({
      start: new Date(window.minuteOfDay * minute).toISOString().slice(11, 16),
      duration: `${window.minutes}m`,
      recurrence: ruleOf(window),
      startDate: window.startDate,
    })),
    exclusions: exclusions.map(({ from, until, scope }, index) => ({
      name: `exclusion-${index}`,
      from: written(from),
      until: written(until),
      scope,
    })),
  };
}
