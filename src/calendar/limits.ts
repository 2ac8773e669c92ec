import type { MaintenancePolicySpec } from '../model/resources/maintenance-policy.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';
import { formatDuration } from '../model/values/duration.ts';
import { Calendar } from './calendar.ts';
import { horizonOf, Schedule } from './schedule.ts';
import { clipped, contains, day, hour, lengthOf, type Span } from './spans.ts';
import { dateOf } from './zone.ts';

/** AKS accepts no shorter window, and GKE does not count one. */
export const shortestWindow = 4 * hour;

/** Takes in both changes of the clocks. */
const examined = 400 * day;

/** What is wrong with a policy whose form is valid, whoever uses it. Paths start within the spec. */
export function policyMistakes(spec: MaintenancePolicySpec, now: number): Mistake[] {
  const schedule = new Schedule(spec);
  const reversed = schedule.exclusions.flatMap(({ start, end }, index) =>
    end > start ? [] : [{ path: ['exclusions', index, 'until'], message: 'must come after from' }],
  );
  if (reversed.length > 0) return reversed;
  return [...neverOpens(spec, schedule, now), ...(spec.allowShortWindows ? [] : shortWindows(schedule, now))];
}

function neverOpens(spec: MaintenancePolicySpec, schedule: Schedule, now: number): Mistake[] {
  const [opening] = new Calendar(spec).openings(now, 'Workloads');
  if (opening) return [];
  const [window] = schedule.inWindows({ start: now, end: horizonOf(now) });
  const cause = window ? 'exclusions cover every window' : 'no window occurs';
  const message = `the policy never opens: ${cause} between now and ${dateOf(horizonOf(now))}`;
  return [{ path: [window ? 'exclusions' : 'windows'], message }];
}

/** A short window is fine where others always join it to make a long one. */
function shortWindows(schedule: Schedule, now: number): Mistake[] {
  return schedule.windows.flatMap((window, index) => {
    if (window.duration >= shortestWindow) return [];
    const occurrences = window.occurrences({ start: now, end: horizonOf(now) });
    const stretchAround = (time: number): Span | undefined =>
      [...schedule.inWindows({ start: time - shortestWindow, end: time + shortestWindow })].find((span) =>
        contains(span, time),
      );
    for (const { start } of occurrences) {
      const stretch = stretchAround(start);
      if (!stretch || lengthOf(stretch) >= shortestWindow) continue;
      const message =
        `gives only ${formatDuration(lengthOf(stretch))} on ${dateOf(schedule.zone.wallTimeOf(start))}; ` +
        'a window needs 4 contiguous hours, the least that GKE and AKS accept. Lengthen it, or set allowShortWindows';
      return [{ path: ['windows', index, 'duration'], message }];
    }
    return [];
  });
}

export interface Shortage {
  readonly severity: 'Blocker' | 'Warning';
  readonly message: string;
}

const gkeLeastAvailable = 48 * hour;
const gkeRules = [
  { days: 92, severity: 'Blocker', demands: 'GKE needs' },
  { days: 32, severity: 'Warning', demands: "GKE's older rule needs" },
] as const;

/** The stricter of GKE's two rules on availability that a policy breaks, if any. */
export function gkeShortage(spec: MaintenancePolicySpec, now: number): Shortage | undefined {
  const { exclusions, zone } = new Schedule(spec);
  const lastStart = Math.max(now + examined, ...exclusions.map(({ start }) => start));
  const starts = { start: now, end: Math.min(lastStart, horizonOf(now - day) - 92 * day) };
  const openings = new Calendar(spec).openings(now - shortestWindow, 'ControlPlanePatch');
  const counted = [...clipped(openings, { start: -Infinity, end: starts.end + 93 * day })].filter(
    (opening) => lengthOf(opening) >= shortestWindow,
  );
  for (const { days, severity, demands } of gkeRules) {
    const { start, available } = leanestPeriod(counted, starts, days * day);
    if (available >= gkeLeastAvailable) continue;
    const hours = Math.floor((10 * available) / hour) / 10;
    const message =
      `${demands} 48 hours of availability in any ${days} days, in stretches of 4 hours or more, ` +
      `but the ${days} days from ${dateOf(zone.wallTimeOf(start))} have ${hours}`;
    return { severity, message };
  }
  return undefined;
}

/** Availability falls only while a period's start crosses an opening, so the least is found where one ends. */
function leanestPeriod(openings: readonly Span[], starts: Span, length: number): { start: number; available: number } {
  return [starts.start, ...openings.map(({ end }) => end).filter((end) => contains(starts, end)), starts.end]
    .map((start) => ({
      start,
      available: [...clipped(openings, { start, end: start + length })].reduce((sum, each) => sum + lengthOf(each), 0),
    }))
    .reduce((least, each) => (each.available < least.available ? each : least));
}
