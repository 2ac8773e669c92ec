import type { Cache } from '../../engine/cache/cache.ts';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { type Delivery, deliveryType } from '../../model/resources/delivery.ts';
import { fleetType } from '../../model/resources/fleet.ts';
import { maintenancePolicyType } from '../../model/resources/maintenance-policy.ts';
import { pauseType } from '../../model/resources/pause.ts';
import { isA, type Stored } from '../../model/resources/resource.ts';
import { type Rollout, rolloutType } from '../../model/resources/rollout.ts';
import { sourceType } from '../../model/resources/source.ts';
import { digestOfJson, sameJson } from '../../model/values/digest.ts';
import type { StoreEvent } from '../../store/contract.ts';
import { deliveryKey } from './delivery-key.ts';

export type QueueName =
  | 'audit'
  | 'clusters'
  | 'connections'
  | 'credentials'
  | 'owners'
  | 'shares'
  | 'projections'
  | 'pauses'
  | 'onboarding'
  | 'revisions'
  | 'versions'
  | 'changes'
  | 'deliveries';

const isRollbackRequest = ({ metadata, spec, status }: Rollout): boolean =>
  spec.rollback !== undefined && status?.observedGeneration !== metadata.generation;

type ClusterDigests = Record<'metadata' | 'status' | 'agent', string>;

/**
 * Digests what a Delivery depends on. It leaves out the credential, the projections, the owner and the agent, so neither
 * a token's renewal nor a new tunnel wakes any.
 */
function digestsForDeliveries({ metadata: { uid, generation, labels, annotations }, status }: Cluster): ClusterDigests {
  return {
    metadata: digestOfJson({ uid, generation, labels, annotations }),
    status: digestOfJson({
      ...status,
      credential: undefined,
      projected: undefined,
      owner: undefined,
      agent: undefined,
    }),
    agent: digestOfJson(status?.agent),
  };
}

/** Decides which keys an event of the store puts on which queues. */
export class Triggers {
  /** The keys of the Deliveries whose drivers wait for another change on their cluster. */
  readonly awaitingOthers = new Set<string>();
  readonly #cache: Cache;
  readonly #add: (queue: QueueName, key: string) => void;
  /** For each cluster, digests of all that its Deliveries depend on, as last seen. */
  readonly #clusters = new Map<string, ClusterDigests>();
  #isCommitPartial = false;

  constructor(cache: Cache, add: (queue: QueueName, key: string) => void) {
    this.#cache = cache;
    this.#add = add;
  }

  /** Call this once the cache has the event. */
  receive(event: StoreEvent): void {
    if (event.type === 'secret') this.#secretChanged(event.name);
    if ('resource' in event) this.#resourceChanged(event.resource);
    // In a hub, a secret or a chart may arrive after the change that needs it.
    else for (const { id } of this.#cache.views().filter((view) => view.needsRevision())) this.#add('revisions', id);
  }

  /** Queues the work that the engine's rules do not ask for. The cache has already woken the changes that they do. */
  #resourceChanged(resource: Stored): void {
    if (isA(fleetType, resource) || isA(maintenancePolicyType, resource)) this.#inheritanceChanged();
    if (isA(pauseType, resource)) for (const name of this.#cache.clusters.names()) this.#add('projections', name);
    if (isA(sourceType, resource)) this.#sourceChanged();
    if (isA(clusterType, resource)) this.#clusterChanged(resource);
    if (isA(rolloutType, resource) && isRollbackRequest(resource)) this.#probeUnreachable(resource.spec.change);
    if (isA(deliveryType, resource)) this.#wakeAwaitingOthers(resource.spec.cluster);
    // A Delivery that is gone, or whose cluster is, is in no stage, so nothing else would end its watches.
    const isGone = (delivery: Delivery): boolean =>
      !this.#cache.clusters.get(delivery.spec.cluster) || !this.#cache.get(deliveryType, delivery.metadata.name);
    const isCutShort = ({ spec, status }: Delivery): boolean =>
      !!spec.completed && spec.completed === status?.work?.soak;
    if (isA(deliveryType, resource) && (isGone(resource) || isCutShort(resource))) {
      this.#add('deliveries', deliveryKey(resource.spec.change, resource.spec.cluster));
    }
  }

  /**
   * Probes a change's unreachable clusters now. One may be back long before its next probe, and a rollback should not
   * wait.
   */
  #probeUnreachable(change: string): void {
    for (const name of this.#cache.view(change).deliveries.keys()) {
      if (this.#cache.clusters.get(name)?.reachability === 'Unreachable') this.#add('clusters', name);
    }
  }

  /** Wakes the Deliveries of a cluster that wait for another change there, whose Delivery shows when it lets go. */
  #wakeAwaitingOthers(cluster: string): void {
    if (this.awaitingOthers.size === 0) return;
    for (const { id } of this.#cache.views()) {
      const key = deliveryKey(id, cluster);
      if (this.awaitingOthers.has(key)) this.#add('deliveries', key);
    }
  }

  #clusterChanged({ metadata: { name } }: Stored): void {
    const known = this.#cache.clusters.get(name);
    if (!known || known.reachability === 'Unknown') this.#add('clusters', name);
    this.#add('pauses', name);
    const [before, after] = [this.#clusters.get(name), known && digestsForDeliveries(known.resource)];
    if (after === undefined) this.#clusters.delete(name);
    else this.#clusters.set(name, after);
    if (known && before && before.agent !== after?.agent) this.#agentChanged(known);
    if (after && sameJson(before, { ...after, agent: before?.agent })) return;
    // A kill switch, which is an annotation, should not wait for the next probe of an unreachable cluster.
    if (known?.reachability === 'Unreachable' && before?.metadata !== after?.metadata) this.#add('clusters', name);
    for (const view of this.#cache.views()) {
      if (view.deliveries.has(name)) this.#add('deliveries', deliveryKey(view.id, name));
    }
  }

  /** Probes a cluster at once when its agent has connected, and when its last tunnel has closed. */
  #agentChanged({ resource: { metadata, spec, status }, reachability }: KnownCluster): void {
    if (!spec.connection.agent) return;
    if (reachability === 'Unreachable') this.#add('clusters', metadata.name);
    if (reachability === 'Reachable' && !status?.agent?.tunnels?.length) this.markUnconfirmed(metadata.name);
  }

  /** Wakes the revisions that were not opened while a Source had stored only part of a commit. */
  #sourceChanged(): void {
    const wasPartial = this.#isCommitPartial;
    this.#isCommitPartial = this.#cache.partialCommit() !== undefined;
    if (wasPartial && !this.#isCommitPartial) for (const { id } of this.#cache.views()) this.#add('revisions', id);
  }

  #inheritanceChanged(): void {
    for (const name of this.#cache.clusters.names()) this.#add('clusters', name);
  }

  #secretChanged(secret: string): void {
    for (const name of this.#cache.clusters.names()) {
      if (this.#cache.clusters.get(name)?.member.connection.secretRef?.name === secret) this.#add('connections', name);
    }
  }

  /** Stops counting the cluster's stored reachability, and has the cluster probed again. */
  markUnconfirmed(cluster: string): void {
    this.#cache.clusters.markUnconfirmed(cluster);
    this.#cache.reindex(cluster);
    this.#add('clusters', cluster);
  }
}
