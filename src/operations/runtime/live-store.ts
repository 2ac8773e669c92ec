import { EventEmitter } from 'node:events';
import { Cache, coreTypes } from '../../engine/cache/cache.ts';
import type { Resource, ResourceType, Stored } from '../../model/resources/resource.ts';
import type { Labels } from '../../model/values/labels.ts';
import { Conflict, type Store } from '../../store/contract.ts';
import { inSlices } from '../../system/time/slices.ts';
import type { Runtime } from './runtime.ts';

/**
 * A store whose resources are also held in memory and kept current by one watch. Lists come from memory. The result of
 * each `get` and each write goes into memory at once, ahead of the watch.
 */
export class LiveStore implements Store {
  readonly cache: Cache;
  readonly isHub: Store['isHub'];
  readonly fieldManagersOf: Store['fieldManagersOf'];
  readonly content: Store['content'];
  readonly secrets: Store['secrets'];
  readonly audit: Store['audit'];
  readonly watch: Store['watch'];
  readonly lock: Store['lock'];
  readonly lockHolder: Store['lockHolder'];
  readonly close: Store['close'];
  readonly #store: Store;
  readonly #types: readonly ResourceType[];
  readonly #byKind = new Map<string, Map<string, Stored>>();
  readonly #events = new EventEmitter<{ change: [Stored] }>();
  #indexing: Promise<void> | undefined;

  constructor({ store, kinds }: Pick<Runtime, 'store' | 'kinds'>) {
    this.#store = store;
    this.#types = [...coreTypes, ...kinds.map(({ type }) => type)];
    this.cache = new Cache(kinds, { trustStored: true });
    this.isHub = store.isHub;
    this.fieldManagersOf = store.fieldManagersOf?.bind(store);
    this.content = store.content;
    this.secrets = store.secrets;
    this.audit = store.audit;
    this.watch = store.watch.bind(store);
    this.lock = store.lock.bind(store);
    this.lockHolder = store.lockHolder.bind(store);
    this.close = store.close.bind(store);
  }

  /** Resolves once all stored resources are in memory, and follows the store until `signal` aborts. */
  follow(signal: AbortSignal): Promise<void> {
    return this.#store.watch(
      this.#types,
      (event) => {
        if (event.type === 'put') this.#put(event.resource);
        if (event.type === 'removed') this.#remove(event.resource);
      },
      signal,
    );
  }

  /**
   * Returns the cache, with each change's clusters indexed by stage. After a start, or an edit of a Fleet or a policy,
   * all must be indexed again. That is done in slices, so that a large fleet does not block the process.
   */
  async indexedCache(): Promise<Cache> {
    this.#indexing ??= inSlices(this.#indexEach()).finally(() => {
      this.#indexing = undefined;
    });
    await this.#indexing;
    return this.cache;
  }

  *#indexEach(): Generator<unknown> {
    for (const view of this.cache.views()) yield view.scopeStates();
  }

  /** Calls the listener with each resource that has changed or been removed. */
  onChange(listener: (resource: Stored) => void): void {
    this.#events.on('change', listener);
  }

  async get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Promise<Stored<Spec, Status> | undefined> {
    const known = this.cache.get(type, name);
    const actual = await this.#store.get(type, name);
    if (actual) this.#put(actual);
    else if (known) this.#remove(known);
    return actual;
  }

  async list<Spec, Status>(type: ResourceType<Spec, Status>, labels: Labels = {}): Promise<Stored<Spec, Status>[]> {
    if (!this.#types.includes(type)) return this.#store.list(type, labels);
    const wanted = Object.entries(labels);
    return [...this.#ofKind(type.kind).values()]
      .filter(({ metadata }) => wanted.every(([key, value]) => metadata.labels?.[key] === value))
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)) as Stored<Spec, Status>[];
  }

  async create<Spec, Status>(type: ResourceType<Spec, Status>, resource: Resource<Spec>) {
    return this.#put(await this.#rereadOnConflict(resource, this.#store.create(type, resource)));
  }

  async update<Spec, Status>(resource: Stored<Spec, Status>): Promise<Stored<Spec, Status>> {
    const updated = await this.#rereadOnConflict(resource, this.#store.update(resource));
    const { deletionTimestamp, finalizers } = updated.metadata;
    if (deletionTimestamp && !finalizers?.length) this.#remove(updated);
    else this.#put(updated);
    return updated;
  }

  async updateStatus<Spec, Status>(resource: Stored<Spec, Status>, status: Status): Promise<Stored<Spec, Status>> {
    return this.#put(await this.#rereadOnConflict(resource, this.#store.updateStatus(resource, status)));
  }

  async delete(resource: Stored): Promise<void> {
    await this.#rereadOnConflict(resource, this.#store.delete(resource));
    await this.#readBack(resource);
  }

  /** After a Conflict the caller decides again from memory, so the winning version is read into memory first. */
  async #rereadOnConflict<Result>(resource: Resource, write: Promise<Result>): Promise<Result> {
    try {
      return await write;
    } catch (error) {
      if (error instanceof Conflict) await this.#readBack(resource);
      throw error;
    }
  }

  async #readBack({ kind, metadata }: Resource): Promise<void> {
    const type = this.#types.find((each) => each.kind === kind);
    if (type) await this.get(type, metadata.name);
  }

  #put<Written extends Stored>(resource: Written): Written {
    if (this.cache.put(resource)) {
      this.#ofKind(resource.kind).set(resource.metadata.name, resource);
      this.#events.emit('change', resource);
    }
    return resource;
  }

  #remove(resource: Stored): void {
    if (!this.cache.remove(resource)) return;
    this.#ofKind(resource.kind).delete(resource.metadata.name);
    this.#events.emit('change', resource);
  }

  #ofKind(kind: string): Map<string, Stored> {
    const named = this.#byKind.get(kind) ?? new Map<string, Stored>();
    this.#byKind.set(kind, named);
    return named;
  }
}
