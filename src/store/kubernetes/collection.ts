import { type CallOptions, hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { Informer, type WatchSource } from '../../kube/watch/informer.ts';
import { type ApiResource, type KubeList, type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import { apiVersion } from '../../model/resources/resource.ts';
import type { Labels } from '../../model/values/labels.ts';
import { Conflict } from '../contract.ts';

/** One operation of a JSON patch. Unlike a merge patch, a JSON patch can write a null. */
export type PatchOperation = { op: 'add' | 'test'; path: string; value: unknown } | { op: 'remove'; path: string };

/** Names an object as it was read. A write fails if the object has changed since. */
type Versioned = { metadata: { name: string; resourceVersion?: string } };

export const labelSelectorOf = (labels: Labels): string =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');

/** Validation is strict, so that CRDs older than this program refuse a new field instead of dropping it. */
const writeQuery = { fieldManager: 'sluice', fieldValidation: 'Strict' };

/** Reads and writes the objects of one kind in the hub. A write that loses a race throws Conflict. */
export class Collection<Item extends KubeObject> {
  readonly #client: KubeClient;
  readonly #resource: ApiResource;
  readonly #namespace: string | undefined;

  /** Returns the collection of one of Sluice's own kinds. */
  static of<Item extends KubeObject>(client: KubeClient, { plural }: { plural: string }): Collection<Item> {
    return new Collection(client, { apiVersion, plural });
  }

  constructor(client: KubeClient, resource: ApiResource, namespace?: string) {
    this.#client = client;
    this.#resource = resource;
    this.#namespace = namespace;
  }

  find(name: string, signal?: AbortSignal): Promise<Item | undefined> {
    return this.#client.find(this.#path(name), { signal });
  }

  async list(options?: CallOptions): Promise<Item[]> {
    return (await this.#client.list<Item>(this.#path(), options)).items;
  }

  /**
   * Yields the objects in the order of their names, and reads no further page than the caller asks for. Each page is
   * twice as large as the one before, up to `maxPageSize`.
   */
  async *scan(labelSelector: string, firstPageSize: number, maxPageSize = 500): AsyncGenerator<Item> {
    let next: string | undefined;
    let pageSize = firstPageSize;
    do {
      const query = { labelSelector, limit: String(Math.min(pageSize, maxPageSize)), continue: next };
      pageSize *= 2;
      const { items, metadata } = await this.#client.call<KubeList<Item>>('GET', this.#path(), { query });
      yield* items ?? [];
      next = metadata.continue || undefined;
    } while (next);
  }

  create(item: Omit<Item, 'metadata'> & Pick<KubeObject, 'metadata'>, signal?: AbortSignal): Promise<Item> {
    const creating = this.#client.call<Item>('POST', this.#path(), { body: item, query: writeQuery, signal });
    return asConflict(creating, [409]);
  }

  /** Applies a JSON patch. If `read` has no resourceVersion, the patch applies to any version. */
  patch(
    read: Versioned,
    edits: readonly PatchOperation[],
    options: { subresource?: string; signal?: AbortSignal } = {},
  ) {
    const { name, resourceVersion } = read.metadata;
    const precondition = resourceVersion
      ? [{ op: 'add', path: '/metadata/resourceVersion', value: resourceVersion }]
      : [];
    const path = [this.#path(name), options.subresource].filter(Boolean).join('/');
    const patching = this.#client.call<Item>('PATCH', path, {
      body: [...precondition, ...edits],
      contentType: 'application/json-patch+json',
      query: writeQuery,
      signal: options.signal,
    });
    return asConflict(patching, [404, 409]);
  }

  async delete({ metadata: { name, resourceVersion } }: Versioned, signal?: AbortSignal): Promise<void> {
    const body = { preconditions: { resourceVersion } };
    await asConflict(this.#client.call('DELETE', this.#path(name), { body, signal }), [404, 409]);
  }

  /**
   * Reports every existing object, resolves, and then reports each change until `signal` aborts. After a broken watch,
   * the new list is compared with what has been reported, so no change is missed.
   */
  async watch(
    filter: Omit<WatchSource, 'path'>,
    listener: (change: 'put' | 'removed', item: Item) => void,
    signal: AbortSignal,
  ): Promise<void> {
    signal.throwIfAborted();
    const reported = new Map<string, Item>();
    const report = (name: string): void => {
      const [before, now] = [reported.get(name), informer.get({ namespace: this.#namespace, name })];
      if (signal.aborted || before?.metadata.resourceVersion === now?.metadata.resourceVersion) return;
      if (now) reported.set(name, now);
      else reported.delete(name);
      if (before && before.metadata.uid !== now?.metadata.uid) listener('removed', before);
      if (now) listener('put', now);
    };
    const reportAll = (): void =>
      [...reported.keys(), ...informer.items().map(({ metadata }) => metadata.name)].forEach(report);
    const informer: Informer<Item> = new Informer(this.#client, { ...filter, path: this.#path() }, (item) =>
      item ? report(item.metadata.name) : reportAll(),
    );
    signal.addEventListener('abort', () => informer.stop(), { once: true });
    await informer.ready();
    reportAll();
  }

  #path(name?: string): string {
    return pathOf(this.#resource, { namespace: this.#namespace, name });
  }
}

function asConflict<Result>(write: Promise<Result>, statuses: number[]): Promise<Result> {
  return write.catch((cause) => {
    throw hasStatus(cause, ...statuses) ? new Conflict(cause.message, { cause }) : cause;
  });
}
