import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { Stage } from '../../engine/kind/scope.ts';
import { holdOnStart } from '../../engine/ordering/windows.ts';
import { lacksApproval } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { type Reason, reasonOf } from '../../model/reporting/reason.ts';
import type { ClusterReport, RolloutReport, StageReport } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Rollout } from '../../model/resources/rollout.ts';

/** One rollout, with its change and its scope. */
export interface RolloutInScope {
  readonly view: ChangeView;
  readonly scopeState: ScopeState;
  readonly rollout: Rollout;
}

/** One rollout, with the forecast of its remaining times. */
export interface ForecastRollout extends RolloutInScope {
  readonly forecast: Forecast;
  readonly now: number;
}

/** Adds the expected times to a report, and sets `forecast` on each stage and cluster that got one. */
export function withForecast(report: RolloutReport, forecastRollout: ForecastRollout): RolloutReport {
  const { scopeState, rollout, forecast } = forecastRollout;
  const records = forecast.stages(rollout);
  const hasClusters = (stage: Stage): boolean => scopeState.targetedClusters(rollout.spec.revision, [stage]).size > 0;
  const stages = report.stages.map((stage, index): StageReport => {
    const step = scopeState.steps[index];
    const record = records.find(({ name, pass }) => name === stage.name && pass === stage.pass);
    const { start = stage.start, end } = record ?? {};
    // A pending stage shows beforehand that it will block, or pass with nothing to judge.
    const expectedReason =
      stage.state === 'Pending' && record?.reason && (record.start || record.state === 'Blocked')
        ? reasonOf(record)
        : {};
    const clusters = stage.clusters.map((cluster) =>
      withClusterForecast(cluster, step?.phaseIndex ?? 0, forecastRollout),
    );
    if (stage.state === 'Done' || stage.end || (start === stage.start && !end))
      return { ...stage, ...expectedReason, clusters };
    const approvalAssumed =
      (step && !stage.start && hasClusters(step.stage) && lacksApproval(rollout, step.stage)) || undefined;
    return { ...stage, ...expectedReason, start: stage.start ?? start, end, forecast: true, approvalAssumed, clusters };
  });
  return { ...report, stages };
}

export function withClusterForecast(
  report: ClusterReport,
  phaseIndex: number,
  forecastRollout: ForecastRollout,
): ClusterReport {
  const { view, rollout, forecast } = forecastRollout;
  const period = forecast.work(view.id, report.name, rollout.spec.revision, phaseIndex);
  if (!period) return report;
  const window = report.state === 'Waiting' ? windowBefore(period.start, report.name, forecastRollout) : undefined;
  return {
    ...report,
    start: toTimestamp(period.start),
    end: toTimestamp(period.end),
    forecast: true,
    ...(window && reasonOf(window)),
  };
}

/**
 * Returns the window or exclusion that is the last thing to delay the cluster's start, if there is one. If the calendar
 * is closed from now until then, that is the reason which holds now, such as an exclusion that ends before the window.
 */
function windowBefore(
  start: number,
  cluster: string,
  { view, scopeState, rollout, now }: ForecastRollout,
): Reason | undefined {
  const facts = view.deliveryContext(cluster, now)?.facts;
  const target = { revision: rollout.spec.revision, intent: 'Deliver' } as const;
  if (!facts || start <= now) return undefined;
  return [now, start - 1]
    .map((time) => holdOnStart({ scopeState, facts, target }, time))
    .find((hold) => hold?.until === toTimestamp(start));
}
