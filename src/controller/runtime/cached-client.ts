import type { Cache } from '../../engine/cache/cache.ts';
import type { Resource, ResourceType, Stored } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import { appendPending } from '../../store/audited-controls.ts';
import type { HeldLock, Store } from '../../store/contract.ts';

/**
 * Writes to the store and puts each result in the cache, so that the next decision sees the write before any watch
 * does.
 */
export class CachedClient {
  readonly store: Store;
  readonly cache: Cache;
  /** While this is set, `settle` waits for it, and so nothing new is decided. */
  suspension: Promise<unknown> | undefined;
  readonly #signal: AbortSignal;
  readonly #lock: Pick<HeldLock, 'throwIfLost'> | undefined;
  /** The resources whose last write may or may not have happened. */
  readonly #uncertain = new Map<string, { type: ResourceType; name: string }>();

  /** No write is begun once `signal` has aborted, or the lock is lost. */
  constructor(store: Store, cache: Cache, signal: AbortSignal, lock?: Pick<HeldLock, 'throwIfLost'>) {
    this.#lock = lock;
    this.store = store;
    this.cache = cache;
    this.#signal = signal;
  }

  create<Spec, Status>(type: ResourceType<Spec, Status>, resource: Resource<Spec>): Promise<Stored<Spec, Status>> {
    return this.#write(type, resource.metadata.name, () => this.store.create(type, resource));
  }

  async update<Spec, Status>(type: ResourceType<Spec, Status>, resource: Stored<Spec, Status>): Promise<void> {
    const updated = await this.#write(type, resource.metadata.name, () => this.store.update(resource));
    if (updated.metadata.deletionTimestamp && !updated.metadata.finalizers?.length) this.cache.remove(updated);
  }

  /** Writes a status unless it is stored already. Returns whether there was anything to write. */
  async setStatus<Spec, Status>(type: ResourceType<Spec, Status>, resource: Stored<Spec, Status>, status: Status) {
    if (sameJson(resource.status, status)) return false;
    await this.#write(type, resource.metadata.name, () => this.store.updateStatus(resource, status));
    return true;
  }

  /** Deletes a resource, which must have no finalizers. */
  async delete(type: ResourceType, resource: Stored): Promise<void> {
    await appendPending(this.store, resource);
    await this.#attempt(type, resource.metadata.name, () => this.store.delete(resource));
    this.cache.remove(resource);
  }

  /** Reads back whatever a failed write left uncertain. Call before deciding anything. */
  async settle(): Promise<void> {
    while (this.suspension) await this.suspension;
    this.#signal.throwIfAborted();
    for (const [key, { type, name }] of this.#uncertain) {
      const known = this.cache.get(type, name);
      const actual = await this.store.get(type, name);
      if (actual) this.cache.put(actual);
      else if (known) this.cache.remove(known);
      this.#uncertain.delete(key);
    }
  }

  async #write<Written extends Stored>(type: ResourceType, name: string, write: () => Promise<Written>) {
    const written = await this.#attempt(type, name, write);
    this.cache.put(written);
    return written;
  }

  async #attempt<Result>(type: ResourceType, name: string, write: () => Promise<Result>): Promise<Result> {
    this.#signal.throwIfAborted();
    this.#lock?.throwIfLost();
    try {
      return await write();
    } catch (error) {
      this.#uncertain.set(`${type.kind}/${name}`, { type, name });
      throw error;
    }
  }
}
