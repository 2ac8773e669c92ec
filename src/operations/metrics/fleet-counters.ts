import { clusterType, whyUnowned } from '../../model/resources/cluster.ts';
import { type DeliverySpec, deliveryType, hasDrift } from '../../model/resources/delivery.ts';
import { fleetType } from '../../model/resources/fleet.ts';
import { maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { isA, type Stored } from '../../model/resources/resource.ts';
import type { LiveStore } from '../runtime/live-store.ts';
import { pausedSince } from '../status/pauses.ts';

function setMembership(set: Set<string>, name: string, isMember: boolean): void {
  if (isMember) set.add(name);
  else set.delete(name);
}

/** Counts what cohorts do not tell. The counts follow each write, so that reading them never walks the fleet. */
export class FleetCounters {
  readonly #cache: LiveStore['cache'];
  readonly #unreachable = new Set<string>();
  readonly #unowned = new Set<string>();
  readonly #paused = new Set<string>();
  /** The names of the drifted clusters, by change. */
  readonly #drifted = new Map<string, Set<string>>();

  constructor(store: LiveStore) {
    this.#cache = store.cache;
    for (const resource of store.cache.resources()) this.#count(resource);
    store.onChange((resource) => {
      this.#count(resource);
      // Clusters inherit from Fleets and policies, and count as unreachable if theirs is missing.
      if (isA(fleetType, resource) || isA(maintenancePolicyType, resource))
        for (const name of this.#cache.clusters.names()) this.#countCluster(name);
    });
  }

  get unreachable(): number {
    return this.#unreachable.size;
  }

  get unowned(): number {
    return this.#unowned.size;
  }

  drifted(change: string): number {
    return this.#drifted.get(change)?.size ?? 0;
  }

  /** Returns how long each cluster has been paused. Each is checked again, since a pause can expire without a write. */
  pauseLengths(now: number): number[] {
    return [...this.#paused].flatMap((name) => {
      const cluster = this.#cache.clusters.get(name);
      return cluster?.member.paused ? now - (pausedSince(cluster) ?? now) : [];
    });
  }

  #count(resource: Stored): void {
    if (isA(clusterType, resource)) this.#countCluster(resource.metadata.name);
    if (isA(deliveryType, resource)) this.#countDelivery(resource.metadata.name, resource.spec);
  }

  #countCluster(name: string): void {
    const cluster = this.#cache.clusters.get(name);
    setMembership(this.#unreachable, name, cluster?.reachability === 'Unreachable' && !cluster.plannedOutage);
    setMembership(this.#unowned, name, whyUnowned(cluster?.resource.status) !== undefined);
    setMembership(this.#paused, name, cluster?.member.paused === true);
  }

  #countDelivery(name: string, { change, cluster }: DeliverySpec): void {
    const drifted = this.#drifted.get(change) ?? new Set();
    setMembership(drifted, cluster, hasDrift(this.#cache.get(deliveryType, name)?.status));
    if (drifted.size > 0) this.#drifted.set(change, drifted);
    else this.#drifted.delete(change);
  }
}
