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
import { Shares } from './shares.ts';

export interface OwnerReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly owners: Owners;
  /** The replicas' Leases. A store without them has no replicas, so every replica that a Cluster names has ended. */
  readonly membership?: Membership;
  readonly signal: AbortSignal;
  add(queue: QueueName, key: string): void;
  /** Stops counting what has been seen of a cluster, and has its owner probe it. */
  markUnconfirmed(cluster: string): void;
  /** Returns whether the Delivery with this key is being reconciled. */
  isReconciling(key: string): boolean;
}

/**
 * A replica may be disconnected for this share of a Lease's duration before its clusters are marked. A new leader waits
 * as long for the replicas to connect, so that it does not first take every cluster itself.
 */
const graceShare = 1 / 5;

/** A replica that cannot reach the leader has given up its clusters within this many durations of a Lease. */
const givenUpAfter = 2;

/** A cluster is not observed while it moves, so only this many move at once. */
const mostMovesAtOnce = 256;

/** How soon the clusters that were not at a safe point are looked at again. */
const rebalanceRetryMs = 10_000;

type ReplicaState = 'Connected' | 'Connecting' | 'Silent' | 'Ended';

/**
 * Gives each cluster one owner, and keeps the replicas' shares even. A cluster gets another owner only after its old
 * one has released it, or that one's Lease has ended. A move is stored before it begins, so the next leader finishes it.
 */
export class OwnerReconciler {
  readonly #options: OwnerReconcilerOptions;
  readonly #shares = new Shares();
  /** The owners that are being stored. */
  readonly #assigning = new Map<string, string | undefined>();
  /** When each replica was first missed, on the Leases' clock. */
  readonly #missedSince = new Map<string, number>();
  /** The state of each replica when its clusters were last queued. */
  readonly #states = new Map<string, ReplicaState>();
  /**
   * The replicas that have yet to tell this leader which clusters they hold. One of those may have lost the record of its
   * owner, by being deleted and applied again, so a Cluster that names no owner waits for them.
   */
  #unheard: string[] | undefined;
  #isAssigning = false;

  constructor(options: OwnerReconcilerOptions) {
    this.#options = options;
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
    if (name !== undefined) this.#states.set(name, 'Connecting');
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
    const { owners, membership, add } = this.#options;
    const names = new Set([...(membership?.names() ?? []), ...this.#states.keys(), ...this.#shares.replicas()]);
    for (const name of names) {
      const state = this.#stateOf(name);
      if (this.#states.get(name) === state) continue;
      this.#states.set(name, state);
      for (const cluster of this.#clustersOf(name)) add('owners', cluster);
      if (state === 'Ended') owners.dismiss(name);
      add('shares', '');
    }
    const unheard = this.#unheard ?? [...names];
    this.#unheard = unheard.filter((name) => this.#mayHoldClustersUnheard(name));
    if (unheard.length > 0 && this.#unheard.length === 0) this.#queueUnassigned();
    if (this.#isAssigning || this.#isAnyConnecting()) return;
    this.#isAssigning = true;
    this.#queueUnassigned();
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
    const { owners, membership, clock, add, markUnconfirmed } = this.#options;
    // Waiting for a replica that is about to connect saves moving a cluster twice.
    const excess = this.#isAnyConnecting() ? [] : this.#shares.excess(this.#connectedReplicas());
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
    for (const [name, state] of [...this.#states]) {
      if (state !== 'Ended' || this.#shares.of(name).size > 0 || this.#shares.of(undefined).size > 0) continue;
      await membership?.remove(name);
      this.#states.delete(name);
      this.#missedSince.delete(name);
    }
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
    const state = owner && this.#stateOf(owner.replica);
    if (owner && state === 'Silent') return { ...owner, silentSince: owner.silentSince ?? toTimestamp(clock.now()) };
    if (owner && state === 'Connected' && !owner.moving) return { replica: owner.replica };
    if (state === 'Connecting' || !isReleased) return owner;
    if (owners.connected(undefined)) return undefined;
    const mayAssign = this.#isAssigning && (owner !== undefined || this.#unheard?.length === 0);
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
    const ended = this.#shares.replicas().filter((name) => this.#stateOf(name) === 'Ended');
    for (const name of [undefined, ...ended])
      for (const cluster of this.#shares.of(name)) this.#options.add('owners', cluster);
  }

  /** Returns the clusters that a worker owns, or has not released yet. */
  #clustersOf(name: WorkerConnection['name']): Set<string> {
    return new Set([...this.#shares.of(name), ...this.#options.owners.heldBy(name)]);
  }

  #mayHoldClustersUnheard(name: string): boolean {
    const { membership } = this.#options;
    const since = this.#missedSince.get(name);
    if (!membership || since === undefined || this.#states.get(name) === 'Ended') return false;
    return membership.clock.now() - since < membership.durationMs * givenUpAfter;
  }

  #isAnyConnecting(): boolean {
    return [...this.#states.values()].includes('Connecting');
  }

  #stateOf(name: string): ReplicaState {
    const { owners, membership } = this.#options;
    if (!membership || membership.hasEnded(name)) return 'Ended';
    if (owners.connected(name)) {
      this.#missedSince.delete(name);
      return 'Connected';
    }
    const since = this.#missedSince.get(name) ?? membership.clock.now();
    this.#missedSince.set(name, since);
    return membership.clock.now() - since < membership.durationMs * graceShare ? 'Connecting' : 'Silent';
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
