import { z } from 'zod';
import type { Calendar } from '../../calendar/calendar.ts';
import { MaintenanceSchedule } from '../../calendar/schedule.ts';
import { day, type Span } from '../../calendar/spans.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import { hasReached } from '../../engine/state/delivery-facts.ts';
import { hasEnded } from '../../engine/state/rollout-history.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { rolloutReport, stageReport } from '../../model/reporting/report.ts';
import { defaultTimeZone, exclusionScope, maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { timestamp, toTimestamp } from '../../model/resources/resource.ts';
import { forecastOf } from '../forecast/forecast.ts';
import { type ForecastRollout, withForecast } from '../forecast/report-times.ts';
import { type PageRequest, paginate, paging } from '../runtime/paging.ts';
import { type Runtime, readCache, viewOf } from '../runtime/runtime.ts';
import { type ClusterSelection, clustersMatching } from '../runtime/selection.ts';
import { rolloutReportOf } from '../status/rollout-report.ts';
import { type Opening, opening, openingsOf } from '../windows/openings.ts';
import { type RolloutQuery, rolloutKey, rolloutsOf } from './rollouts.ts';

const span = z.object({ start: timestamp, end: timestamp });

const lane = z.object({
  policy: z.string().optional().describe('Absent for the clusters that have none, and are always open.'),
  count: z.int(),
  start: timestamp.optional().describe('When the first of them began or will begin.'),
  end: timestamp.optional().describe('When the last of them with a time has finished or will finish.'),
  forecast: z.boolean().optional().describe('Some of them have yet to finish.'),
  unfinished: z.boolean().optional().describe('Some have not finished and have no forecast, so `end` is not its end.'),
});
type Lane = z.infer<typeof lane>;

const stage = stageReport.omit({ clusters: true }).extend({
  lanes: z.array(lane).describe('Its clusters, by maintenance policy.'),
});

const calendar = z.object({
  name: z.string(),
  timeZone: z.string(),
  count: z.int().describe('The selected clusters that follow it.'),
  windows: z.array(span).describe('Within the range, merged. Exclusions are not taken out.'),
  openings: z.array(opening).describe('As `sluice windows` lists them from the start of the range.'),
  now: z
    .object({
      state: z.enum(['Open', 'Closed', 'Excluded']),
      exclusion: z.string().optional(),
      until: timestamp.optional().describe('When the opening ends, or else when the next one starts.'),
    })
    .describe('Whether an addon may change now, whatever the range.'),
  exclusions: z.array(span.extend({ name: z.string(), scope: exclusionScope })),
});

export const timetableReport = z.object({
  from: timestamp,
  until: timestamp,
  policies: z.array(calendar),
  rollouts: z.array(rolloutReport.extend({ stages: z.array(stage) })),
  ...paging,
});
export type TimetableReport = z.infer<typeof timetableReport>;

export interface TimetableRequest extends ClusterSelection, PageRequest, Pick<RolloutQuery, 'change'> {
  /** An RFC 3339 time. The default is a day ago. */
  readonly from?: string;
  /** The default is 15 days after `from`. */
  readonly until?: string;
}

const longestDays = 366;
const shown = ({ start, end }: Span) => ({ start: toTimestamp(start), end: toTimestamp(end) });

function rangeOf({ from, until }: TimetableRequest, now: number): Span {
  const start = from === undefined ? now - day : Date.parse(from);
  const end = until === undefined ? start + 15 * day : Date.parse(until);
  if (end > start && end - start <= longestDays * day) return { start, end };
  throw new InvalidInput(`until must be after from, by at most ${longestDays} days`);
}

function* openingsWithin(policy: Calendar, range: Span): Generator<Opening> {
  for (const each of openingsOf(policy, range.start)) {
    if (Date.parse(each.start) >= range.end) return;
    yield each;
  }
}

function calendarsOf(cache: Cache, clusters: readonly string[], range: Span, now: number): TimetableReport['policies'] {
  const counts = new Map<string | undefined, number>();
  for (const name of clusters) {
    const policy = cache.clusters.get(name)?.member.maintenancePolicy;
    counts.set(policy, (counts.get(policy) ?? 0) + 1);
  }
  return [...counts].sort().flatMap(([name = '', count]) => {
    const spec = cache.get(maintenancePolicyType, name)?.spec;
    const policy = cache.clusters.calendar(name);
    if (!spec || !policy) return [];
    const { until, ...availability } = policy.at(now, { impact: 'Workloads' });
    const schedule = new MaintenanceSchedule(spec);
    const exclusions = schedule.exclusions.filter(({ start, end }) => start < range.end && end > range.start);
    return {
      name,
      timeZone: spec.timeZone ?? defaultTimeZone,
      count,
      windows: [...schedule.inWindows(range)].map(shown),
      openings: [...openingsWithin(policy, range)],
      now: {
        state: availability.state,
        exclusion: availability.state === 'Excluded' ? availability.exclusion : undefined,
        until: until === undefined ? undefined : toTimestamp(until),
      },
      exclusions: exclusions.map((each) => ({ ...each, ...shown(each) })),
    };
  });
}

function lanesOf(forecastRollout: ForecastRollout, index: number, among: ReadonlySet<string>): Lane[] {
  const { view, scopeState, rollout, forecast, now } = forecastRollout;
  const { revision } = rollout.spec;
  const step = scopeState.steps[index];
  if (!step) return [];
  const periodOf = (name: string): Partial<Span> & { forecast?: true } => {
    const { wanted, work } = view.deliveries.get(name)?.status ?? {};
    const done = wanted?.revision === revision && wanted.pass === step.phaseIndex ? work : undefined;
    const ahead = forecast.work(view.id, name, revision, step.phaseIndex);
    if (ahead) return { ...ahead, forecast: true };
    return done ? { start: Date.parse(done.start), end: done.end ? Date.parse(done.end) : now } : {};
  };
  const lanes = new Map<string | undefined, Span & Pick<Lane, 'count' | 'forecast' | 'unfinished'>>();
  for (const { facts, clusters } of scopeState.targetedClusters(revision, [step.stage]).cohorts) {
    for (const name of clusters) {
      if (!among.has(name)) continue;
      const lane = lanes.get(facts.policy) ?? { count: 0, start: Infinity, end: 0 };
      const { start = Infinity, end = 0, forecast: isAhead } = periodOf(name);
      const wider = { count: lane.count + 1, start: Math.min(lane.start, start), end: Math.max(lane.end, end) };
      const isOpen = !isAhead && !hasEnded(rollout) && !hasReached(facts, revision, step.phaseIndex);
      lanes.set(facts.policy, {
        ...wider,
        forecast: isAhead ?? lane.forecast,
        unfinished: isOpen || lane.unfinished,
      });
    }
  }
  return [...lanes].sort().map(([policy, lane]) => ({
    policy,
    count: lane.count,
    forecast: lane.forecast,
    unfinished: lane.unfinished,
    ...(lane.end > 0 && shown(lane)),
  }));
}

/** Returns the rollouts that are unfinished or ended within the range, with their clusters' windows and exclusions. */
export async function storedTimetable(runtime: Runtime, request: TimetableRequest): Promise<TimetableReport> {
  const range = rangeOf(request, runtime.clock.now());
  const cache = await readCache(runtime);
  const forecast = await forecastOf(runtime, cache);
  const now = runtime.clock.now();
  const clusters = clustersMatching(cache, request);
  const among = new Set(clusters);
  const views = request.change === undefined ? cache.views() : [viewOf(runtime, cache, request.change)];
  const recent = rolloutsOf(views, {}).filter(
    ({ rollout }) => !hasEnded(rollout) || rollout.status?.stages.some(({ end = '' }) => Date.parse(end) > range.start),
  );
  const { items, ...page } = paginate(recent, request, rolloutKey);
  const rollouts = items.map((inScope) => {
    const forecastRollout = { ...inScope, forecast, now };
    const report = withForecast(rolloutReportOf(inScope, now, []), forecastRollout);
    const stages = report.stages.map(({ clusters: _, ...stage }, index) => ({
      ...stage,
      lanes: lanesOf(forecastRollout, index, among),
    }));
    return { ...report, stages };
  });
  const { start: from, end: until } = shown(range);
  return { from, until, policies: calendarsOf(cache, clusters, range, now), rollouts, ...page };
}
