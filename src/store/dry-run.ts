import { randomUUID } from 'node:crypto';
import { type Resource, type ResourceType, type Stored, toTimestamp } from '../model/resources/resource.ts';
import type { StoredSecret } from '../model/resources/secret.ts';
import { digestOf, sameJson } from '../model/values/digest.ts';
import type { Labels } from '../model/values/labels.ts';
import type { Clock } from '../system/time/clock.ts';
import {
  type AuditLog,
  Conflict,
  type SecretStore,
  type Store,
  type StoreEvent,
  type SweptContentStore,
} from './contract.ts';
import { afterPut } from './secrets.ts';

/** A dry run counts resourceVersions from here, which is above any that a real store gives. */
const firstVersion = 10n ** 20n;

/**
 * A store that starts as a copy of `base` and is thrown away. Writes stay in memory, and `base` is only read.
 *
 * Each kind is copied when it is first used, so later writes to `base` do not show. Content and Secrets that were not
 * written here are read from `base` each time. Audit events are dropped, and no controller can run on this store.
 */
export class DryRunStore implements Store {
  readonly isHub: boolean | undefined;
  /** The content that has been put here, by digest. */
  readonly addedContent = new Map<string, Buffer>();
  readonly #base: Store;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #byKind = new Map<string, Promise<Map<string, Stored>>>();
  /** A Secret that was deleted here has the value undefined. */
  readonly #secrets = new Map<string, StoredSecret | undefined>();
  readonly #listeners: ((event: StoreEvent) => void)[] = [];
  #version = firstVersion;

  constructor(base: Store, clock: Pick<Clock, 'now'>) {
    this.#base = base;
    this.#clock = clock;
    this.isHub = base.isHub;
  }

  readonly content: SweptContentStore = {
    get: async (digest) => this.addedContent.get(digest) ?? this.#base.content.get(digest),
    put: async (bytes) => {
      const digest = digestOf(bytes);
      this.addedContent.set(digest, Buffer.from(bytes));
      return digest;
    },
    sweep: async () => {},
  };

  readonly secrets: SecretStore = {
    get: async (name) => (this.#secrets.has(name) ? this.#secrets.get(name) : this.#base.secrets.get(name)),
    list: async () => {
      const untouched = (await this.#base.secrets.list()).filter(({ name }) => !this.#secrets.has(name));
      const written = [...this.#secrets].flatMap(([name, secret]) =>
        secret ? { name, keys: Object.keys(secret.data), set: secret.set } : [],
      );
      return [...untouched, ...written].sort((a, b) => (a.name < b.name ? -1 : 1));
    },
    put: async (secret) => {
      const current = await this.secrets.get(secret.name);
      const next = afterPut(current, secret);
      if (next !== current) this.#setSecret(secret.name, next);
    },
    replace: async ({ name, data }, version) => {
      if ((await this.secrets.get(name))?.version !== version) return false;
      await this.secrets.put({ name, data });
      return true;
    },
    delete: async (name) => this.#setSecret(name, undefined),
  };

  readonly audit: AuditLog = {
    list: (filter) => this.#base.audit.list(filter),
    page: (filter) => this.#base.audit.page(filter),
    append: async () => {},
    prune: async () => {},
  };

  async get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Promise<Stored<Spec, Status> | undefined> {
    return (await this.#copyOf(type)).get(name) as Stored<Spec, Status> | undefined;
  }

  async list<Spec, Status>(type: ResourceType<Spec, Status>, labels: Labels = {}): Promise<Stored<Spec, Status>[]> {
    const wanted = Object.entries(labels);
    return [...(await this.#copyOf(type)).values()]
      .filter(({ metadata }) => wanted.every(([key, value]) => metadata.labels?.[key] === value))
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)) as Stored<Spec, Status>[];
  }

  async create<Spec, Status>(
    type: ResourceType<Spec, Status>,
    { apiVersion, kind, metadata, spec }: Resource<Spec>,
  ): Promise<Stored<Spec, Status>> {
    const resources = await this.#copyOf(type);
    if (resources.has(metadata.name)) throw new Conflict(`${kind}/${metadata.name} already exists`);
    const assigned = { uid: randomUUID(), resourceVersion: '', generation: 1, creationTimestamp: this.#timestamp() };
    return this.#save<Spec, Status>(resources, { apiVersion, kind, metadata: { ...metadata, ...assigned }, spec });
  }

  update<Spec, Status>(resource: Stored<Spec, Status>): Promise<Stored<Spec, Status>> {
    const { labels, annotations, finalizers } = resource.metadata;
    return this.#swap(resource, (current) => {
      const generation = current.metadata.generation + (sameJson(current.spec, resource.spec) ? 0 : 1);
      const metadata = { ...current.metadata, labels, annotations, finalizers, generation };
      return sameJson(metadata, current.metadata) ? current : { ...current, metadata, spec: resource.spec };
    });
  }

  updateStatus<Spec, Status>(resource: Stored<Spec, Status>, status: Status): Promise<Stored<Spec, Status>> {
    return this.#swap(resource, (current) => (sameJson(current.status, status) ? current : { ...current, status }));
  }

  async delete(resource: Stored): Promise<void> {
    await this.#swap(resource, (current) => {
      const { metadata } = current;
      if (metadata.deletionTimestamp) return current;
      const deleted = { ...metadata, deletionTimestamp: this.#timestamp(), generation: metadata.generation + 1 };
      return { ...current, metadata: deleted };
    });
  }

  async watch(types: readonly ResourceType[], listener: (event: StoreEvent) => void, signal: AbortSignal) {
    for (const resources of await Promise.all(types.map((type) => this.#copyOf(type))))
      for (const resource of resources.values()) listener({ type: 'put', resource });
    const kinds = new Set(types.map(({ kind }) => kind));
    this.#listeners.push((event) => {
      if (!signal.aborted && (!('resource' in event) || kinds.has(event.resource.kind))) listener(event);
    });
  }

  async lock(): Promise<never> {
    throw new Error('a dry run cannot run the controller');
  }

  async lockHolder(): Promise<undefined> {
    return undefined;
  }

  /** Leaves `base` open. */
  async close(): Promise<void> {}

  #copyOf(type: ResourceType): Promise<Map<string, Stored>> {
    const copy =
      this.#byKind.get(type.kind) ??
      this.#base.list(type).then((resources) => new Map(resources.map((each) => [each.metadata.name, each])));
    this.#byKind.set(type.kind, copy);
    return copy;
  }

  /** Compares and swaps. `expected` must have been read from this store, and so its kind has been copied. */
  async #swap<Spec, Status>(
    expected: Stored<Spec, Status>,
    change: (current: Stored<Spec, Status>) => Stored<Spec, Status>,
  ): Promise<Stored<Spec, Status>> {
    const { kind, metadata } = expected;
    const resources = await this.#byKind.get(kind);
    const current = resources?.get(metadata.name) as Stored<Spec, Status> | undefined;
    if (!resources || current?.metadata.resourceVersion !== metadata.resourceVersion)
      throw new Conflict(`${kind}/${metadata.name} has changed since it was read`);
    const next = change(current);
    return next === current ? current : this.#save(resources, next);
  }

  #save<Spec, Status>(resources: Map<string, Stored>, next: Stored<Spec, Status>): Stored<Spec, Status> {
    const resource = { ...next, metadata: { ...next.metadata, resourceVersion: String(++this.#version) } };
    const { name, deletionTimestamp, finalizers } = resource.metadata;
    const isRemoved = deletionTimestamp !== undefined && !finalizers?.length;
    if (isRemoved) resources.delete(name);
    else resources.set(name, resource);
    this.#emit({ type: isRemoved ? 'removed' : 'put', resource });
    return resource;
  }

  #setSecret(name: string, secret: StoredSecret | undefined): void {
    this.#secrets.set(name, secret);
    this.#emit({ type: 'secret', name });
  }

  #emit(event: StoreEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  #timestamp(): string {
    return toTimestamp(this.#clock.now());
  }
}
