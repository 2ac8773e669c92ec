// Works out where one cluster belongs under one change: its stage, and the facts that decide its cohort there.

import { invalidPatternOf, type Selector, selects } from '../../model/expressions/selector.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Delivery } from '../../model/resources/delivery.ts';
import { isSwitchedOff, pauseOf, returnAnnotation } from '../../model/resources/switches.ts';
import { type LockRequest, obstacleTo } from '../clusters/locks.ts';
import { withEdits } from '../edits/facts.ts';
import { asDependency, asDependent } from '../ordering/dependencies.ts';
import type { DependencyGraph } from '../ordering/dependency-graph.ts';
import { ClusterOrder, type KubernetesRoles } from '../ordering/kubernetes/cluster-order.ts';
import type { Participant } from '../ordering/kubernetes/participant.ts';
import type { KnownCluster } from '../state/clusters.ts';
import type { ClusterFacts } from '../state/delivery-facts.ts';
import { type DeliveryFacts, factsOf, hasUnfinishedWork, type RelatedChange } from '../state/delivery-facts.ts';
import type { RolloutHistory } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';

/** The part of a ChangeView from which the facts of a cluster are worked out. */
export interface ChangeRecords {
  readonly id: ChangeId;
  readonly killSwitch: string;
  readonly deliveries: ReadonlyMap<string, Delivery>;
  readonly confirmed: ReadonlySet<string>;
  readonly rereads: ReadonlyMap<string, readonly string[]>;
  readonly environment: {
    readonly trustStored: boolean;
    dependencyGraph(): DependencyGraph;
    kubernetesRoles(): KubernetesRoles;
    other(id: ChangeId): ChangeRecords | undefined;
  };
  scopeStatesWithoutClusters(): readonly ScopeState[];
  lockRequest(cluster: string, placement: Placement, facts: DeliveryFacts): LockRequest;
}

type PartialDelivery = Partial<Delivery> | undefined;

export function placementOf(view: ChangeRecords, { member }: KnownCluster): Placement | undefined {
  const scopeState = view.scopeStatesWithoutClusters().find(({ scope }) => scope.includes(member));
  const stage = scopeState?.scope.stages.find((each) => each.includes(member));
  return scopeState && stage && { scopeState, stage };
}

/** Returns the cluster's Delivery. Its status is left out if the cluster has been rebuilt since it was written. */
export function deliveryOf(view: ChangeRecords, { member, resource }: KnownCluster): PartialDelivery {
  const delivery = view.deliveries.get(member.name);
  const [recorded, actual] = [delivery?.status?.identity, resource.status?.identity];
  return recorded && actual && recorded !== actual ? { spec: delivery?.spec } : delivery;
}

/** Returns the facts that come from the Cluster itself, under the change that has this history and kill switch. */
function clusterFactsOf(
  { member, reachability, plannedOutage, resource }: KnownCluster,
  { rollouts }: RolloutHistory,
  killSwitch: string,
  delivery: PartialDelivery,
): ClusterFacts {
  const { wanted, work } = delivery?.status ?? {};
  const isAskedBack =
    wanted?.intent === 'Withdraw' &&
    work &&
    resource.metadata.annotations?.[returnAnnotation(killSwitch)] === work.start;
  // An older revision whose selector can no longer be evaluated stays wherever the change is installed.
  const isSelected = (selector: Selector): boolean =>
    invalidPatternOf(selector) ? wanted !== undefined && wanted.intent !== 'Withdraw' : selects(selector, member);
  const { paused, observeOnly, maintenancePolicy: policy } = member;
  return {
    reachability,
    plannedOutage,
    paused,
    pause: paused ? pauseOf(resource.metadata) : undefined,
    observeOnly,
    disabled: isSwitchedOff(resource.metadata, killSwitch),
    returnsNow: isAskedBack || work?.returnsNow,
    policy,
    onboarding: policy !== undefined && !resource.status?.onboarded,
    selectedBy: rollouts
      .filter(({ spec }) => spec.clusterSelector && isSelected(spec.clusterSelector))
      .map(({ spec }) => spec.revision),
  };
}

function ownFacts(
  view: ChangeRecords,
  cluster: KnownCluster,
  { scopeState }: Placement,
  delivery: PartialDelivery,
): DeliveryFacts {
  const { trustStored } = view.environment;
  const confirmed = trustStored ? cluster.reachability !== 'Unknown' : view.confirmed.has(cluster.member.name);
  const facts = factsOf(delivery, clusterFactsOf(cluster, scopeState.history, view.killSwitch, delivery), confirmed);
  return withEdits(facts, scopeState, cluster.member, delivery);
}

export function participantOf(view: ChangeRecords | undefined, cluster: KnownCluster): Participant | undefined {
  const placement = view && placementOf(view, cluster);
  if (!view || !placement) return undefined;
  const delivery = deliveryOf(view, cluster);
  const facts = ownFacts(view, cluster, placement, delivery);
  return { member: cluster.member, placement, facts, status: delivery?.status };
}

/** `own` stands in for what is stored of one change. */
export function clusterOrderOf(
  environment: ChangeRecords['environment'],
  cluster: KnownCluster,
  own?: Participant,
): ClusterOrder {
  const known = new Map<ChangeId, Participant | undefined>(own && [[own.placement.scopeState.change, own]]);
  return new ClusterOrder({
    ...environment.kubernetesRoles(),
    lastRead: cluster.resource.status?.kubernetesVersion,
    dependencyGraph: environment.dependencyGraph(),
    participant(change) {
      if (!known.has(change)) known.set(change, participantOf(environment.other(change), cluster));
      return known.get(change);
    },
  });
}

function kubernetesFactsOf(view: ChangeRecords, cluster: KnownCluster, own: Participant): DeliveryFacts['kubernetes'] {
  const { limited, upgrades } = view.environment.kubernetesRoles();
  const takesPart = limited.includes(view.id) || (limited.length > 0 && upgrades.includes(view.id));
  return takesPart ? clusterOrderOf(view.environment, cluster, own).factsOf(own) : undefined;
}

/**
 * Returns all the facts of a cluster, with what its dependencies, its dependents and the holders of its locks are
 * doing.
 */
export function factsWithOtherChanges(
  view: ChangeRecords,
  cluster: KnownCluster,
  placement: Placement,
  delivery: PartialDelivery,
): DeliveryFacts {
  const own = ownFacts(view, cluster, placement, delivery);
  const dependencyGraph = view.environment.dependencyGraph();
  const describe = <Description>(
    id: ChangeId,
    as: (placement: Placement, facts: DeliveryFacts) => Description,
  ): Description | undefined => {
    const other = view.environment.other(id);
    const theirs = other && placementOf(other, cluster);
    return other && theirs && as(theirs, ownFacts(other, cluster, theirs, deliveryOf(other, cluster)));
  };
  const dependencies = dependencyGraph
    .dependencies(view.id)
    .map((change): RelatedChange => describe(change, asDependency) ?? { change, state: 'Missing' });
  const dependents = dependencyGraph.dependents(view.id).flatMap((change) => describe(change, asDependent) ?? []);
  const disruption = hasUnfinishedWork(own) ? delivery?.status?.work?.disruption : undefined;
  const participant = { member: cluster.member, placement, facts: own, status: delivery?.status };
  return {
    ...own,
    kubernetes: kubernetesFactsOf(view, cluster, participant),
    rereadSince: view.rereads.get(cluster.member.name),
    dependencies: dependencies.length > 0 ? dependencies : undefined,
    dependents: dependents.length > 0 ? dependents : undefined,
    obstacle: obstacleTo(view.lockRequest(cluster.member.name, placement, own), disruption),
  };
}
