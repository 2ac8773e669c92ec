import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import { holdOnKubernetes } from '../../engine/ordering/kubernetes/waits.ts';
import { rolloutPaused } from '../../engine/rollout/holds.ts';
import { rolloutHalted, waitingForStep, waitsOfStage, whyStopped } from '../../engine/rollout/waits.ts';
import { byName } from '../../engine/state/cohorts.ts';
import { type DeliveryFacts, hasReached, lacksRevision } from '../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { failedClustersOf } from '../../engine/status/ending.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { ClusterReport, WhyReport } from '../../model/reporting/report.ts';
import { forecastOf } from '../forecast/forecast.ts';
import { type ForecastRollout, withClusterForecast } from '../forecast/report-times.ts';
import { type Runtime, readCache, requireCluster } from '../runtime/runtime.ts';
import { clusterReportOf, revisionOn, withHealth } from './cluster-report.ts';
import { describeFailures } from './ending.ts';
import { failedContainersOf } from './failed-containers.ts';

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
      { ...clusterReportOf(view, context, now), revision: revisionOn(whole) },
      phaseIndex,
      forecastRollout,
    );
    return [
      {
        change: view.id,
        scope: scopeState.scope.name,
        stage: whole.placement.stage.name,
        ...withHealth(report, context),
        waits: waitsOf(context, report, forecastRollout),
      },
    ];
  });
  const withContainers = changes.map(async (each) => ({
    ...each,
    failedContainers: await failedContainersOf(runtime, cache.view(each.change).deliveries.get(cluster)?.status),
  }));
  const stale = !(await runtime.store.lockHolder()) || undefined;
  return { cluster, stale, changes: await Promise.all(withContainers) };
}

/**
 * Returns the state of what the cluster is working on: its revision, or an edit. Without such work, that is the newest
 * edit that the cluster has yet to finish, or else its revision.
 */
function scopeToExplain({ placement: { scopeState }, facts: whole }: DeliveryContext): ScopeState {
  const inWork = scopeState.edits.find(({ edit }) => edit?.spec.revision === whole.editing?.revision);
  if (inWork?.history.current) return inWork;
  if (whole.editing || (whole.progress !== undefined && whole.progress !== 'Finished')) return scopeState;
  const isUnfinished = (each: ScopeState): boolean => {
    const [revision, facts] = [each.history.current?.spec.revision, each.factsForRollout(whole)];
    return revision !== undefined && lacksRevision(facts, revision);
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
  // The forecast tells which window the cluster will get, so that wait is in `own`.
  const before = scopeState.history.rollbackOf(revision)
    ? []
    : waitsOfStage(placement, facts, rollout, { now, describe: describeInDetail(forecastRollout), naming: byName });
  const order = facts.slot ? undefined : holdOnKubernetes(facts, { revision, intent: 'Deliver' });
  const chain = [...stopsOf(forecastRollout, facts), ...before, ...(order ? [order] : [])];
  const isSaid = (each: Reason): boolean =>
    each.reason === 'RolloutHalted' || chain.some((link) => link.message.startsWith(each.message));
  return [...chain, ...own.filter((each) => !isSaid(each))];
}

/** Lists what has stopped the whole rollout. A halt comes with its cause, unless this cluster's own failure is that. */
function stopsOf({ view, scopeState, rollout }: ForecastRollout, { failure }: DeliveryFacts): Reason[] {
  const stop = whyStopped(scopeState, rollout);
  if (stop?.reason !== 'RolloutHalted') return stop ? [stop] : [];
  const { revision, paused } = rollout.spec;
  const failed = failure?.revision === revision ? undefined : failedClustersOf(view, scopeState, revision);
  const halt = rolloutHalted(scopeState, rollout, failed && describeFailures(failed));
  return paused ? [halt, rolloutPaused(scopeState)] : [halt];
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
