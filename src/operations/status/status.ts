import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { Forecast } from '../../engine/forecast/forecast.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { StatusReport } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { forecastOf } from '../forecast/forecast.ts';
import { withForecast } from '../forecast/report-times.ts';
import { type Runtime, readCache, viewOf } from '../runtime/runtime.ts';
import { clustersMatching } from '../runtime/selection.ts';
import {
  blockerFindings,
  clusterStatusFindings,
  deduplicator,
  reminderFindings,
  removalFindings,
  warningsOfDoneStages,
} from './findings.ts';
import { longPauses } from './pauses.ts';
import { liveRollouts, rolloutReportOf, targetsAnyOf } from './rollout-report.ts';
import { rollbackFindings, sourceFindings } from './sources.ts';

/**
 * Returns where each rollout is. If `among` is given, only those clusters are listed, and findings about other clusters
 * are left out.
 */
export async function status(
  runtime: Runtime,
  change?: ChangeId,
  fleet?: string,
  among?: readonly string[],
): Promise<StatusReport> {
  // All Deliveries are read even for one change, since it waits for its dependencies and for whatever holds a cluster.
  const cache = await readCache(runtime);
  const forecast = await forecastOf(runtime, cache, { needed: true });
  const now = runtime.clock.now();
  const only = change === undefined ? undefined : viewOf(runtime, cache, change);
  const members = fleet === undefined ? undefined : clustersMatching(cache, { fleet });
  const listed = among ?? members;
  const whole = statusReportOf(cache, now, { only: only && [only], forecast, among: listed });
  const names = listed && new Set(listed);
  // A stage keeps the state that it has over all its clusters, since that state is what decides.
  const report = {
    stale: !(await runtime.store.lockHolder()) || undefined,
    rollouts: whole.rollouts.filter((each) => !members || targetsAnyOf(cache.view(each.change), each, members, now)),
    findings: whole.findings.filter(({ cluster }) => cluster === undefined || (names?.has(cluster) ?? true)),
  };
  report.findings.push(...reminderFindings(runtime, cache, report));
  const needsDriver = report.rollouts.some(({ state }) => ['Pending', 'Progressing', 'RollingBack'].includes(state));
  if (needsDriver && report.stale) {
    report.findings.push({
      severity: 'Info',
      code: 'NotDriven',
      message: 'No controller is running. To continue: sluice run',
    });
  }
  return report;
}

export function statusReportOf(
  cache: Cache,
  now: number,
  { only, forecast, among }: { only?: readonly ChangeView[]; forecast?: Forecast; among?: readonly string[] } = {},
): StatusReport {
  const views = only ?? cache.views().filter(({ change }) => change);
  const rollouts = views.flatMap((view) =>
    view.allScopeStates().flatMap((scopeState) =>
      liveRollouts(scopeState).map((rollout) => {
        const report = rolloutReportOf({ view, scopeState, rollout }, now, among);
        return forecast ? withForecast(report, { view, scopeState, rollout, forecast, now }) : report;
      }),
    ),
  );
  const pause = cache.pauseAll();
  const paused: Finding[] = pause ? [{ severity: 'Warning', code: pause.reason, message: pause.message }] : [];
  return {
    rollouts,
    findings: [
      ...paused,
      ...sourceFindings(cache),
      ...views.flatMap(rollbackFindings),
      ...(only ? [] : clusterStatusFindings(cache)),
      ...longPauses(cache, views, now),
      ...views.flatMap(blockerFindings),
      ...views.flatMap((view) => removalFindings(view, forecast)),
      ...rollouts.flatMap(warningsOfDoneStages).filter(deduplicator()),
    ],
  };
}
