import type { ChangeView } from '../../engine/cache/change-view.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import { degradedInAll } from '../../engine/status/degraded-clusters.ts';
import { withDisplayedState } from '../../engine/status/delivery-state.ts';
import type { DeliveryState } from '../../model/resources/delivery.ts';
import { notifierType } from '../../model/resources/notifier.ts';
import { pauseType } from '../../model/resources/pause.ts';
import type { RolloutState, RolloutStatus } from '../../model/resources/rollout.ts';
import { tally } from '../overview/rollouts.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { blockerFindings } from '../status/findings.ts';
import { liveRollouts } from '../status/rollout-report.ts';
import type { FleetCounters } from './fleet-counters.ts';

export interface ChangeMetrics {
  readonly change: string;
  /** This counts the current rollout of each scope, and the edits that `status` shows. */
  readonly rollouts: Partial<Record<RolloutState, number>>;
  readonly halted: number;
  readonly awaitingApproval: number;
  readonly blocked: number;
  readonly deliveries: Partial<Record<DeliveryState, number>>;
  readonly unhealthy: number;
  readonly degraded: number;
  readonly drifted: number;
}

export interface FleetMetrics {
  readonly clusters: number;
  readonly unreachable: number;
  readonly unowned: number;
  readonly paused: number;
  readonly longestPauseMs: number;
  readonly allPausedMs: number;
  readonly pendingNotifications: number;
  readonly failingNotifiers: number;
  readonly failingSources: number;
  readonly changes: readonly ChangeMetrics[];
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
const most = (numbers: readonly number[]): number => numbers.reduce((a, b) => Math.max(a, b), 0);

/** A rollout that failed and rolled itself back counts as halted too, since it needs a fix just as much. */
const hasHalted = ({ state, halt }: RolloutStatus): boolean =>
  state === 'Halted' || (state.startsWith('Roll') && halt?.rollBackAll === true && !halt.calledOff);

function changeMetricsOf(view: ChangeView, counters: FleetCounters, now: number): ChangeMetrics {
  const scopeStates = view.scopeStates();
  const rollouts = view
    .allScopeStates()
    .filter((scopeState) => !scopeState.edit || liveRollouts(scopeState).length > 0)
    .flatMap((scopeState) =>
      scopeState.history.current ? statusForReaders(scopeState, scopeState.history.current, now) : [],
    )
    .filter(({ aside }) => !aside);
  const stages = rollouts.flatMap(({ state, stages }) => (['Pending', 'Progressing'].includes(state) ? stages : []));
  const cohorts = scopeStates
    .flatMap((scopeState) => scopeState.clustersIn(...scopeState.scope.stages).cohorts)
    .flatMap(({ clusters, facts }) => {
      const [first = ''] = clusters;
      const context = view.deliveryContext(first, now);
      if (!context || context.directive.do === 'forget') return [];
      return { size: clusters.size, facts, state: withDisplayedState(context).state };
    });
  return {
    change: view.id,
    rollouts: tally(rollouts.map(({ state }) => [state, 1])),
    halted: rollouts.filter(hasHalted).length,
    awaitingApproval: stages.filter(({ state }) => state === 'AwaitingApproval').length,
    blocked:
      stages.filter(({ state, reason }) => state === 'Blocked' && reason !== 'PromotionLimit').length +
      Math.min(blockerFindings(view).length, 1),
    deliveries: tally(cohorts.map(({ state, size }) => [state, size])),
    unhealthy: sum(cohorts.map(({ facts, size }) => (facts.health === 'Unhealthy' ? size : 0))),
    degraded: degradedInAll(view.allScopeStates()).size,
    drifted: counters.drifted(view.id),
  };
}

/** Returns the fleet's metrics. On a live runtime it reads only memory, and runs the rules once for each cohort. */
export async function collectMetrics(runtime: Runtime, counters: FleetCounters): Promise<FleetMetrics> {
  const [notifiers, pauses] = await Promise.all([runtime.store.list(notifierType), runtime.store.list(pauseType)]);
  const cache = await readCache(runtime);
  const now = runtime.clock.now();
  const pauseLengths = counters.pauseLengths(now);
  return {
    clusters: cache.clusters.size,
    unreachable: counters.unreachable,
    unowned: counters.unowned,
    paused: pauseLengths.length,
    longestPauseMs: most(pauseLengths),
    allPausedMs: most(pauses.map(({ metadata }) => now - Date.parse(metadata.creationTimestamp))),
    pendingNotifications: sum(notifiers.map(({ status }) => status?.pending ?? 0)),
    failingNotifiers: notifiers.filter(({ status }) => status?.state === 'Failing').length,
    failingSources: cache.sources().filter(({ status }) => status?.state === 'Failing').length,
    changes: cache.views().flatMap((view) => (view.change ? changeMetricsOf(view, counters, now) : [])),
  };
}
