import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import { holdOnKubernetes } from '../../engine/ordering/kubernetes/waits.ts';
import { waitingForStep, waitsOfStage, whyStopped } from '../../engine/rollout/waits.ts';
import { byName } from '../../engine/state/cohorts.ts';
import { hasReached, isTargetedBy } from '../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { ClusterReport, WhyReport } from '../../model/reporting/report.ts';
import { forecastOf } from '../forecast/forecast.ts';
import { type ForecastRollout, withClusterForecast } from '../forecast/report-times.ts';
import { type Runtime, readCache, requireCluster } from '../runtime/runtime.ts';
import { failedContainersOf } from './failed-containers.ts';
import { clusterReportOf } from './rollout-report.ts';

/** Returns the cluster's state under each change that goes to it, with everything that it waits for. */
export async function why(runtime: Runtime, cluster: string): Promise<WhyReport> {
  // The rules for one cluster look at the others in its stage, so every Delivery is read.
  const cache = await readCache(runtime);
  requireCluster(cache, cluster);
  const forecast = await forecastOf(runtime, cache);
  const now = runtime.clock.now();
  const changes = cache.views().flatMap((view) => {
    const whole = view.deliveryContext(cluster, now);
    if (!whole || whole.directive.do === 'forget') return [];
    const scopeState = scopeToExplain(whole);
    const rollout = scopeState.history.current;
    if (!rollout) return [];
    const context = scopeState.edit ? contextForRollout(scopeState, whole, now) : whole;
    const forecastRollout = { view, scopeState, rollout, forecast, now };
    const phaseIndex = scopeState.scope.phases.findIndex(
      (_, index) => !hasReached(context.facts, rollout.spec.revision, index),
    );
    const { name: _, ...report } = withClusterForecast(
      { ...clusterReportOf(view, context, now), revision: clusterReportOf(view, whole, now).revision },
      phaseIndex,
      forecastRollout,
    );
    return [
      {
        change: view.id,
        scope: scopeState.scope.name,
        stage: whole.placement.stage.name,
        ...report,
        waits: waitsOf(context, report, forecastRollout),
      },
    ];
  });
  const withContainers = changes.map(async (each) => ({
    ...each,
    failedContainers: await failedContainersOf(runtime, cache.view(each.change).deliveries.get(cluster)?.status),
  }));
  return { cluster, changes: await Promise.all(withContainers) };
}

/** Returns the state of the newest edit that the cluster has yet to finish, or else the state of its scope. */
function scopeToExplain({ placement: { scopeState }, facts: whole }: DeliveryContext): ScopeState {
  const isUnfinished = (each: ScopeState): boolean => {
    const [revision, facts] = [each.history.current?.spec.revision, each.factsForRollout(whole)];
    return revision !== undefined && isTargetedBy(facts, revision) && !hasReached(facts, revision, 0);
  };
  return scopeState.edits.findLast(isUnfinished) ?? scopeState;
}

function waitsOf(
  { placement, facts }: DeliveryContext,
  report: Omit<ClusterReport, 'name'>,
  forecastRollout: ForecastRollout,
): Reason[] {
  const { scopeState, rollout, now } = forecastRollout;
  const { state, reason, message, until } = report;
  const own =
    reason && message && !['Done', 'RolledBack', 'Failed'].includes(state) ? [{ reason, message, until }] : [];
  const { revision } = rollout.spec;
  if (hasReached(facts, revision, scopeState.scope.phases.length - 1) || facts.disabled) return own;
  const stop = whyStopped(scopeState, rollout);
  // The forecast tells which window the cluster will get, so that wait is in `own`.
  const before = scopeState.history.rollbackOf(revision)
    ? []
    : waitsOfStage(placement, facts, rollout, { now, describe: describeInDetail(forecastRollout), naming: byName });
  const order = facts.slot ? undefined : holdOnKubernetes(facts, { revision, intent: 'Deliver' });
  const chain = [...(stop ? [stop] : []), ...before, ...(order ? [order] : [])];
  return [...chain, ...own.filter((each) => !chain.some((link) => link.message.startsWith(each.message)))];
}

/**
 * Adds what holds an earlier stage, and when it is expected to pass. A Delivery omits these, since they keep changing.
 */
function describeInDetail({ rollout, forecast }: ForecastRollout): typeof waitingForStep {
  return (scopeState, step, record) => {
    const wait = waitingForStep(scopeState, step, record);
    const isHeld = record?.start !== undefined && record.state !== 'Halted' && !wait.until && !rollout.spec.paused;
    const expected = forecast
      .stages(rollout)
      .find(({ name, pass }) => name === step.stage.name && pass === step.phase.name);
    return {
      ...wait,
      message: isHeld ? `${wait.message} ${record.message}` : wait.message,
      until: wait.until ?? expected?.end,
    };
  };
}
