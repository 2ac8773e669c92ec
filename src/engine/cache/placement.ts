// Where one cluster belongs under one change: its stage, and the standing that decides its cohort there.

import { selects } from '../../model/expressions/selector.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Delivery } from '../../model/resources/delivery.ts';
import { isSwitchedOff, pauseOf } from '../../model/resources/switches.ts';
import { withEdits } from '../edits/facts.ts';
import { asDependency, asDependent, type Neighbour } from '../ordering/dependencies.ts';
import type { KnownCluster } from '../state/clusters.ts';
import type { Circumstances } from '../state/delivery-facts.ts';
import { type DeliveryFacts, factsOf, isAtWork } from '../state/delivery-facts.ts';
import type { RolloutHistory } from '../state/rollout-history.ts';
import type { Placement } from '../state/scope-state.ts';
import type { ChangeView } from './change-view.ts';

type Known = Partial<Delivery> | undefined;

export function placeOf(view: ChangeView, { member }: KnownCluster): Placement | undefined {
  const scopeState = view.scopeStatesWithoutClusters().find(({ scope }) => scope.includes(member));
  const stage = scopeState?.scope.stages.find((each) => each.includes(member));
  return scopeState && stage && { scopeState, stage };
}

/** Without its status, if that is about a cluster that has been rebuilt since. */
export function deliveryOf(view: ChangeView, { member, resource }: KnownCluster): Known {
  const delivery = view.deliveries.get(member.name);
  const [recorded, actual] = [delivery?.status?.identity, resource.status?.identity];
  return recorded && actual && recorded !== actual ? { spec: delivery?.spec } : delivery;
}

/** What the Cluster itself adds to its standing under the change that has this ledger and kill switch. */
function circumstancesOf(
  { member, reachability, plannedOutage, resource }: KnownCluster,
  { rollouts }: RolloutHistory,
  killSwitch: string,
): Circumstances {
  const { paused, observeOnly, maintenancePolicy: policy } = member;
  return {
    reachability,
    plannedOutage,
    paused,
    pause: paused ? pauseOf(resource.metadata) : undefined,
    observeOnly,
    disabled: isSwitchedOff(resource.metadata, killSwitch),
    policy,
    onboarding: policy !== undefined && !resource.status?.onboarded,
    selectedBy: rollouts
      .filter(({ spec }) => spec.clusterSelector && selects(spec.clusterSelector, member))
      .map(({ spec }) => spec.revision),
  };
}

function ownFacts(view: ChangeView, cluster: KnownCluster, { scopeState }: Placement, delivery: Known): DeliveryFacts {
  const confirmed = view.environment.trustStored || view.confirmed.has(cluster.member.name);
  const facts = factsOf(delivery, circumstancesOf(cluster, scopeState.history, view.killSwitch), confirmed);
  return withEdits(facts, scopeState, cluster.member, delivery);
}

export function factsWithOtherChanges(
  view: ChangeView,
  cluster: KnownCluster,
  placement: Placement,
  delivery: Known,
): DeliveryFacts {
  const own = ownFacts(view, cluster, placement, delivery);
  const relations = view.environment.relations();
  const seen = <Seen>(id: ChangeId, as: (placement: Placement, facts: DeliveryFacts) => Seen): Seen | undefined => {
    const other = view.environment.other(id);
    const theirs = other && placeOf(other, cluster);
    return other && theirs && as(theirs, ownFacts(other, cluster, theirs, deliveryOf(other, cluster)));
  };
  const dependencies = relations
    .dependencies(view.id)
    .map((change): Neighbour => seen(change, asDependency) ?? { change, state: 'Missing' });
  const dependents = relations.dependents(view.id).flatMap((change) => seen(change, asDependent) ?? []);
  const disruption = isAtWork(own) ? delivery?.status?.work?.disruption : undefined;
  return {
    ...own,
    answeredSince: view.answers.get(cluster.member.name),
    dependencies: dependencies.length > 0 ? dependencies : undefined,
    dependents: dependents.length > 0 ? dependents : undefined,
    obstacle: view.obstacleTo(cluster.member.name, placement, own, disruption),
  };
}
