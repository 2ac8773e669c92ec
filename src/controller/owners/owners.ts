import type { Cache } from '../../engine/cache/cache.ts';
import { NoOwner, type WorkerConnection } from '../../worker/contract.ts';
import { Permits } from './permits.ts';

/** A worker that is connected to this leader. */
export interface Owner extends WorkerConnection {
  readonly permits: Permits;
  /** The keys of the Deliveries for which the worker may have watches open. */
  readonly watched: Set<string>;
}

/**
 * Knows the connected workers, and which of them may be called about each cluster. That is the replica that the
 * Cluster's status names or, if it names none, a leader that works alone.
 */
export class Owners {
  /** The clusters whose move is about to be stored. */
  readonly leaving = new Set<string>();
  readonly #cache: Cache;
  readonly #connected = new Map<WorkerConnection['name'], Owner>();
  /**
   * For each cluster, the worker that has been called about it and has not released it. No other worker is called
   * meanwhile, even if the Cluster is deleted and created again.
   */
  readonly #holders = new Map<string, Pick<WorkerConnection, 'name'>>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  all(): Owner[] {
    return [...this.#connected.values()];
  }

  connected(name: WorkerConnection['name']): Owner | undefined {
    return this.#connected.get(name);
  }

  /** Adds a worker, in place of its earlier connection. `wake` queues a Delivery that has got a permit. */
  add(connection: WorkerConnection, wake: (key: string) => void): void {
    const { name, parallel, clusters, deliveries, closed, worker } = connection;
    this.#connected.get(name)?.close();
    this.#connected.set(name, { ...connection, permits: new Permits(parallel, wake), watched: new Set(deliveries) });
    closed.addEventListener('abort', () => this.#connected.delete(name));
    for (const cluster of clusters) {
      if (!this.#holders.has(cluster)) this.#holders.set(cluster, { name });
      else if (this.#holders.get(cluster)?.name !== name) worker.release(cluster).catch(() => {});
    }
  }

  /** Returns the worker that may be called about a cluster now. */
  find(cluster: string): Owner | undefined {
    const resource = this.#cache.clusters.get(cluster)?.resource;
    if (!resource || this.leaving.has(cluster) || this.mustRelease(cluster)) return undefined;
    const { replica, moving } = resource.status?.owner ?? {};
    return moving ? undefined : this.#connected.get(replica);
  }

  /** Returns the worker for a call that is about to be made, or throws NoOwner. */
  require(cluster: string): Owner {
    const owner = this.find(cluster);
    if (!owner) throw new NoOwner(`no replica works on ${cluster} at the moment`);
    if (!this.#holders.has(cluster)) this.#holders.set(cluster, { name: owner.name });
    return owner;
  }

  /** Returns the worker that holds a cluster which it no longer owns. */
  mustRelease(cluster: string): Pick<WorkerConnection, 'name'> | undefined {
    const [holder, resource] = [this.#holders.get(cluster), this.#cache.clusters.get(cluster)?.resource];
    const { replica, moving } = resource?.status?.owner ?? {};
    return holder && (!resource || moving || replica !== holder.name) ? holder : undefined;
  }

  heldBy(name: WorkerConnection['name']): string[] {
    return [...this.#holders].flatMap(([cluster, holder]) => (holder.name === name ? cluster : []));
  }

  /** Disconnects a replica whose Lease has ended, and so holds no cluster any more. */
  dismiss(name: string): void {
    this.#connected.get(name)?.close();
    for (const cluster of this.heldBy(name)) this.markReleased(cluster);
  }

  markReleased(cluster: string): void {
    this.#holders.delete(cluster);
  }

  stopWatching(key: string): void {
    for (const { watched, worker } of this.#connected.values()) if (watched.delete(key)) worker.forget(key);
  }
}
