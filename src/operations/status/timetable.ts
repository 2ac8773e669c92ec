import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Assumptions } from '../../engine/forecast/assumptions.ts';
import { Forecast } from '../../engine/forecast/forecast.ts';
import type { Stage } from '../../engine/kind/scope.ts';
import { holdOnStart } from '../../engine/ordering/windows.ts';
import { lacksApproval } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { type Reason, reasonOf } from '../../model/reporting/reason.ts';
import type { ClusterReport, RolloutReport, StageReport } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** For a kind of change that this fleet has never finished anywhere. */
const defaultDurationMs = 2 * 60_000;

export interface Duration {
  readonly ms: number;
  readonly source: 'assumed' | 'history' | 'default';
}

/** The median of what the change's clusters last took, or else those of any change of its kind. */
export function durationOf(cache: Cache, change: string, assumedMs?: number): Duration {
  if (assumedMs !== undefined) return { ms: assumedMs, source: 'assumed' };
  const prefix = change.slice(0, change.indexOf('/') + 1);
  const { typicalMs = defaultDurationMs, leastMs = 0 } = cache.view(change).scopeStates()[0]?.scope ?? {};
  const ofKind = cache.views().filter(({ id }) => id.startsWith(prefix));
  const ms = medianDuration([cache.view(change)], leastMs) ?? medianDuration(ofKind, leastMs);
  return ms === undefined ? { ms: typicalMs, source: 'default' } : { ms, source: 'history' };
}

function medianDuration(views: readonly ChangeView[], leastMs: number): number | undefined {
  const durations = views
    .flatMap(({ deliveries }) => [...deliveries.values()])
    .flatMap(({ status }) =>
      status?.wanted?.intent === 'Deliver' && status.work?.progress === 'Finished' ? [status.work] : [],
    )
    .map(({ start, end = start }) => Date.parse(end) - Date.parse(start))
    .filter((ms) => ms >= leastMs)
    .sort((a, b) => a - b);
  return durations[Math.floor(durations.length / 2)];
}

export function assumptionsOf(cache: Cache, assumedMs?: number): Assumptions {
  const durations = new Map<string, number>();
  return {
    durationOf(change) {
      const ms = durations.get(change) ?? durationOf(cache, change, assumedMs).ms;
      durations.set(change, ms);
      return ms;
    },
    isAbsent: (change, cluster) => cache.view(change).deliveries.get(cluster)?.status?.lastGood === undefined,
  };
}

/** A server that is still working one out gives one without times, unless it is `needed`. */
export async function forecastOf(
  { live, kinds, clock }: Runtime,
  cache: Cache,
  { needed = false } = {},
): Promise<Forecast> {
  return live?.forecast?.(needed) ?? new Forecast(cache, kinds, clock.now(), assumptionsOf(cache));
}

/** One rollout, with its change and its scope. */
export interface Subject {
  readonly view: ChangeView;
  readonly scopeState: ScopeState;
  readonly rollout: Rollout;
}

/** One rollout, with what is known of its future. */
export interface Prospect extends Subject {
  readonly forecast: Forecast;
  readonly now: number;
}

/** Fills in the times that have yet to come, and marks where it has. */
export function withForecast(report: RolloutReport, prospect: Prospect): RolloutReport {
  const { scopeState, rollout, forecast } = prospect;
  const records = forecast.stages(rollout);
  const hasClusters = (stage: Stage): boolean => scopeState.targetedClusters(rollout.spec.revision, [stage]).size > 0;
  const stages = report.stages.map((stage, index): StageReport => {
    const step = scopeState.steps[index];
    const record = records.find(({ name, pass }) => name === stage.name && pass === stage.pass);
    const { start = stage.start, end } = record ?? {};
    // A stage that will block, or pass unjudged, says so beforehand.
    const fate =
      stage.state === 'Pending' && record?.reason && (record.start || record.state === 'Blocked')
        ? reasonOf(record)
        : {};
    const clusters = stage.clusters.map((cluster) => clusterAhead(cluster, step?.phaseIndex ?? 0, prospect));
    if (stage.state === 'Done' || (start === stage.start && !end)) return { ...stage, ...fate, clusters };
    const approvalAssumed =
      (step && !stage.start && hasClusters(step.stage) && lacksApproval(rollout, step.stage)) || undefined;
    return { ...stage, ...fate, start: stage.start ?? start, end, forecast: true, approvalAssumed, clusters };
  });
  return { ...report, stages };
}

export function clusterAhead(report: ClusterReport, pass: number, prospect: Prospect): ClusterReport {
  const { view, rollout, forecast } = prospect;
  const period = forecast.work(view.id, report.name, rollout.spec.revision, pass);
  if (!period) return report;
  const window = report.state === 'Waiting' ? windowBefore(period.start, report.name, prospect) : undefined;
  return {
    ...report,
    start: toTimestamp(period.start),
    end: toTimestamp(period.end),
    forecast: true,
    ...(window && reasonOf(window)),
  };
}

/** The window or exclusion that is the last thing to keep the cluster from starting, if one is. */
function windowBefore(
  start: number,
  cluster: string,
  { view, scopeState, rollout, now }: Prospect,
): Reason | undefined {
  const facts = view.deliveryContext(cluster, now)?.facts;
  const target = { revision: rollout.spec.revision, intent: 'Deliver' } as const;
  const hold = facts && start > now ? holdOnStart({ scopeState, facts, target }, start - 1) : undefined;
  return hold?.until === toTimestamp(start) ? hold : undefined;
}
