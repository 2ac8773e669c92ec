// These tables define every metric. /metrics and the reference page both come from them.
import { deliveryState } from '../model/resources/delivery.ts';
import { rolloutState } from '../model/resources/rollout.ts';
import type { ChangeMetrics, FleetMetrics } from '../operations/metrics/metrics.ts';

interface GaugeDefinition<From, Value = number> {
  readonly name: `sluice_${string}`;
  readonly help: string;
  read(from: From): Value;
}

/** What differs from one replica to the next. */
export interface ReplicaMetrics {
  readonly isLeader: boolean;
  readonly owned: number;
}

/** These gauges have no labels. */
export const fleetGauges: readonly GaugeDefinition<FleetMetrics & ReplicaMetrics>[] = [
  {
    name: 'sluice_driving',
    help: '1 if this process is the leader, and otherwise 0.',
    read: ({ isLeader }) => Number(isLeader),
  },
  { name: 'sluice_clusters_owned', help: 'The clusters that this replica works on.', read: ({ owned }) => owned },
  { name: 'sluice_clusters', help: 'Registered clusters.', read: ({ clusters }) => clusters },
  {
    name: 'sluice_clusters_unreachable',
    help: 'Clusters that do not answer, or that Sluice refuses to contact. A planned outage does not count.',
    read: ({ unreachable }) => unreachable,
  },
  {
    name: 'sluice_clusters_unowned',
    help: 'Clusters whose owner has stopped answering, and that no other replica has taken yet.',
    read: ({ unowned }) => unowned,
  },
  { name: 'sluice_clusters_paused', help: 'Paused clusters.', read: ({ paused }) => paused },
  {
    name: 'sluice_longest_cluster_pause_seconds',
    help: 'The age of the oldest pause of a cluster.',
    read: ({ longestPauseMs }) => longestPauseMs / 1000,
  },
  {
    name: 'sluice_all_paused_seconds',
    help: 'How long everything has been paused, or 0.',
    read: ({ allPausedMs }) => allPausedMs / 1000,
  },
  {
    name: 'sluice_notifications_pending',
    help: 'Notifications that have yet to be accepted.',
    read: ({ pendingNotifications }) => pendingNotifications,
  },
  {
    name: 'sluice_notifiers_failing',
    help: 'Notifiers that cannot deliver.',
    read: ({ failingNotifiers }) => failingNotifiers,
  },
  {
    name: 'sluice_sources_failing',
    help: 'Sources that cannot read or apply their newest commit.',
    read: ({ failingSources }) => failingSources,
  },
];

type StateGauge = GaugeDefinition<ChangeMetrics, Partial<Record<string, number>>> & { states: readonly string[] };

/** These gauges have the labels `change` and `state`. */
export const stateGauges: readonly StateGauge[] = [
  {
    name: 'sluice_rollouts',
    help: 'Current rollouts by state. A mesh migration has one for each fleet.',
    states: rolloutState.options,
    read: ({ rollouts }) => rollouts,
  },
  {
    name: 'sluice_deliveries',
    help: 'The clusters of a change, by state.',
    states: deliveryState.options,
    read: ({ deliveries }) => deliveries,
  },
];

/** These gauges have the label `change`. */
export const changeGauges: readonly GaugeDefinition<ChangeMetrics>[] = [
  {
    name: 'sluice_rollouts_halted',
    help: 'Rollouts that halted on a failure, whether or not they were rolled back.',
    read: ({ halted }) => halted,
  },
  {
    name: 'sluice_stages_awaiting_approval',
    help: 'Stages that wait for approval.',
    read: ({ awaitingApproval }) => awaitingApproval,
  },
  {
    name: 'sluice_stages_blocked',
    help: 'Stages that are blocked from passing, or 1 for a change that cannot start.',
    read: ({ blocked }) => blocked,
  },
  {
    name: 'sluice_deliveries_unhealthy',
    help: 'Clusters on which a change is unhealthy.',
    read: ({ unhealthy }) => unhealthy,
  },
  {
    name: 'sluice_deliveries_degraded',
    help: 'Clusters that are failed or unhealthy after their stage passed.',
    read: ({ degraded }) => degraded,
  },
  {
    name: 'sluice_deliveries_drifted',
    help: 'Clusters with drift that is not being repaired.',
    read: ({ drifted }) => drifted,
  },
];
