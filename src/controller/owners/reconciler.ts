import type { AuditEntry } from '../../model/reporting/report.ts';
import { type ClusterOwner, clusterType } from '../../model/resources/cluster.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { Membership } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { WorkerConnection } from '../../worker/contract.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import { deliveryKey } from '../runtime/delivery-key.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import type { QueueName } from '../runtime/triggers.ts';
import type { Owners } from './owners.ts';
import { Replicas } from './replicas.ts';
import { Shares } from './shares.ts';

export interface OwnerReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly owners: Owners;
  /** The replicas' Leases, if the store is a hub. */
  readonly membership?: Membership;
  readonly signal: AbortSignal;
  add(queue: QueueName, key: string): void;
  /** Stops counting what has been seen of a cluster, and has its owner probe it. */
  markUnconfirmed(cluster: string): void;
  /** Returns whether the Delivery with this key is being reconciled. */
  isReconciling(key: string): boolean;
}

/** A cluster is not observed while it moves, so only this many move at once. */
const mostMovesAtOnce = 256;

/** How soon the clusters that were not at a safe point are looked at again. */
const rebalanceRetryMs = 10_000;

/**
 * Gives each cluster one owner, and keeps the replicas' shares even. A cluster gets another owner only after its old
 * one has released it, or that one's Lease has ended. A move is stored before it begins, so the next leader finishes it.
 */
export class OwnerReconciler {
  readonly #options: OwnerReconcilerOptions;
  readonly #shares = new Shares();
  /** The owners that are being stored. */
  readonly #assigning = new Map<string, string | undefined>();
  readonly #replicas: Replicas;
  #isAssigning = false;

  constructor(options: OwnerReconcilerOptions) {
    this.#options = options;
    this.#replicas = new Replicas(options.owners, options.membership);
  }

  /** Call this once the cache has an event about the Cluster. */
  receive(cluster: string): void {
    const { owners, cachedClient, add, markUnconfirmed } = this.#options;
    const known = cachedClient.cache.clusters.get(cluster);
    const isOwned = owners.find(cluster) !== undefined;
    this.#count(cluster);
    if (!isOwned || known?.resource.status?.owner?.silentSince) add('owners', cluster);
    if (!isOwned && known?.reachability === 'Reachable') markUnconfirmed(cluster);
    if (!known) add('shares', '');
  }

  /** Call this once `owners` has the worker. */
  connect({ name, closed }: WorkerConnection): void {
    const { signal, add, markUnconfirmed } = this.#options;
    if (name !== undefined) this.#replicas.markConnecting(name);
    // What a worker has seen counts only while it is connected, since only then can it report a change.
    const reconsider = (): void => {
      for (const cluster of this.#clustersOf(name)) {
        markUnconfirmed(cluster);
        add('owners', cluster);
      }
      this.reviewReplicas();
      add('shares', '');
    };
    closed.addEventListener('abort', reconsider, { signal });
    reconsider();
    this.#queueUnassigned();
  }

  /** Queues the clusters of the replicas whose state has changed. Call this whenever the Leases have been read. */
  reviewReplicas(): void {
    const { owners, add } = this.#options;
    const replicas = this.#replicas;
    const wereAllHeard = replicas.areAllHeard;
    for (const [name, state] of replicas.review(this.#shares.replicas())) {
      for (const cluster of this.#clustersOf(name)) add('owners', cluster);
      if (state === 'Ended') owners.dismiss(name);
      add('shares', '');
    }
    const beginsAssigning = !this.#isAssigning && !replicas.isAnyConnecting;
    this.#isAssigning ||= beginsAssigning;
    if (beginsAssigning || replicas.areAllHeard !== wereAllHeard) this.#queueUnassigned();
  }

  async reconcile(cluster: string): Promise<undefined> {
    const { owners, add } = this.#options;
    if (owners.leaving.has(cluster)) {
      const owner = this.#storedOwner(cluster);
      await this.#store(cluster, owner && { ...owner, moving: true });
      owners.leaving.delete(cluster);
    }
    const isReleased = await this.#release(cluster);
    await this.#store(cluster, this.#nextOwner(cluster, isReleased));
    if (owners.find(cluster)) add('clusters', cluster);
    add('shares', '');
  }

  /** Starts the moves that even out the shares, and deletes the Lease of each ended replica that no Cluster names. */
  async rebalance(): Promise<number | undefined> {
    const { owners, clock, add, markUnconfirmed } = this.#options;
    // Waiting for a replica that is about to connect saves moving a cluster twice.
    const excess = this.#replicas.isAnyConnecting ? [] : this.#shares.excess(this.#connectedReplicas());
    const limit = Math.ceil(mostMovesAtOnce / excess.length);
    const moves = excess.flatMap(({ replica, count }) =>
      shuffled([...this.#shares.of(replica)].filter((each) => this.#isAtSafePoint(each))).slice(
        0,
        Math.min(count, limit),
      ),
    );
    for (const cluster of moves) {
      owners.leaving.add(cluster);
      this.#count(cluster);
      markUnconfirmed(cluster);
      add('owners', cluster);
    }
    for (const name of this.#replicas.ended())
      if (this.#shares.of(name).size + this.#shares.of(undefined).size === 0) await this.#replicas.remove(name);
    return excess.length > 0 ? clock.now() + rebalanceRetryMs : undefined;
  }

  /** Has the cluster released by a worker that no longer owns it. Returns false while that worker does not answer. */
  async #release(cluster: string): Promise<boolean> {
    const { owners } = this.#options;
    const holder = owners.mustRelease(cluster);
    if (!holder) return true;
    const connection = owners.connected(holder.name);
    if (!connection) return false;
    await connection.worker.release(cluster);
    owners.markReleased(cluster);
    this.#options.markUnconfirmed(cluster);
    return true;
  }

  #nextOwner(cluster: string, isReleased: boolean): ClusterOwner | undefined {
    const { owners, clock } = this.#options;
    const owner = this.#storedOwner(cluster);
    const state = owner && this.#replicas.stateOf(owner.replica);
    if (owner && state === 'Silent') return { ...owner, silentSince: owner.silentSince ?? toTimestamp(clock.now()) };
    if (owner && state === 'Connected' && !owner.moving) return { replica: owner.replica };
    if (state === 'Connecting' || !isReleased) return owner;
    if (owners.connected(undefined)) return undefined;
    // A Cluster that was deleted and applied again names no owner, though its old owner may still hold it.
    const mayAssign = this.#isAssigning && (owner !== undefined || this.#replicas.areAllHeard);
    const replica = mayAssign ? this.#shares.smallest(this.#connectedReplicas()) : undefined;
    return replica === undefined ? owner : { replica };
  }

  async #store(cluster: string, owner: ClusterOwner | undefined): Promise<void> {
    const { cachedClient, recorder } = this.#options;
    const resource = cachedClient.cache.clusters.get(cluster)?.resource;
    const before = resource?.status?.owner;
    if (!resource || (!owner && !before)) return;
    this.#assigning.set(cluster, settledReplica(owner));
    this.#count(cluster);
    try {
      await cachedClient.setStatus(clusterType, resource, { ...resource.status, owner });
    } finally {
      this.#assigning.delete(cluster);
      this.#count(cluster);
    }
    if (before && owner && before.replica !== owner.replica) await recorder.record(moveEvent(cluster, before, owner));
  }

  /** Returns whether no change is in the middle of a step on the cluster. */
  #isAtSafePoint(cluster: string): boolean {
    const { cachedClient, isReconciling } = this.#options;
    return cachedClient.cache.views().every(({ id, deliveries }) => {
      const work = deliveries.get(cluster)?.status?.work;
      return !(work?.progress === 'Underway' && !work.safePoint) && !isReconciling(deliveryKey(id, cluster));
    });
  }

  #queueUnassigned(): void {
    const ended = this.#shares.replicas().filter((name) => this.#replicas.stateOf(name) === 'Ended');
    for (const name of [undefined, ...ended])
      for (const cluster of this.#shares.of(name)) this.#options.add('owners', cluster);
  }

  /** Returns the clusters that a worker owns, or has not released yet. */
  #clustersOf(name: WorkerConnection['name']): Set<string> {
    return new Set([...this.#shares.of(name), ...this.#options.owners.heldBy(name)]);
  }

  #count(cluster: string): void {
    const { cachedClient, owners } = this.#options;
    if (!cachedClient.cache.clusters.get(cluster)) this.#shares.delete(cluster);
    else if (this.#assigning.has(cluster)) this.#shares.set(cluster, this.#assigning.get(cluster));
    else
      this.#shares.set(cluster, owners.leaving.has(cluster) ? undefined : settledReplica(this.#storedOwner(cluster)));
  }

  #storedOwner(cluster: string): ClusterOwner | undefined {
    return this.#options.cachedClient.cache.clusters.get(cluster)?.resource.status?.owner;
  }

  #connectedReplicas(): string[] {
    return this.#options.owners.all().flatMap(({ name }) => name ?? []);
  }
}

const settledReplica = (owner: ClusterOwner | undefined): string | undefined =>
  owner?.moving ? undefined : owner?.replica;

const moveEvent = (cluster: string, from: ClusterOwner, to: ClusterOwner): AuditEntry => ({
  action: 'ClusterMoved',
  object: `cluster/${cluster}`,
  reason: from.moving
    ? `From the replica ${from.replica} to ${to.replica}, to even out their shares.`
    : `The replica ${from.replica} has stopped, so ${to.replica} takes over, and repeats any work that was interrupted.`,
});

/** Orders clusters by a digest of their names, so that a new replica gets some of every stage. */
function shuffled(clusters: readonly string[]): string[] {
  const byDigest = new Map(clusters.map((cluster) => [digestOfJson(cluster), cluster]));
  return [...byDigest].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, cluster]) => cluster);
}
