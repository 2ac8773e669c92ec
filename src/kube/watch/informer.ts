import { type KubeObject, objectKey } from '../../model/kubernetes/objects.ts';
import { backoff } from '../../system/time/clock.ts';
import { ApiError, hasStatus, type KubeClient, type WatchEvent } from '../client/client.ts';
import { needsManagedFields } from '../health/decide/status.ts';

export interface WatchSource {
  readonly path: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly metadataOnly?: boolean;
}

export interface InformerTiming {
  /** The server is asked to end each watch after one to one and a half times this. */
  readonly watchSeconds: number;
  /** A watch that outlasts its end by this much has gone silent. */
  readonly graceMs: number;
}

const defaultTiming: InformerTiming = { watchSeconds: 60, graceMs: 15_000 };

/** Keeps a copy of some objects current, through expired versions, silent connections and server restarts. */
export class Informer<Item extends KubeObject = KubeObject> {
  readonly #client: KubeClient;
  readonly #source: WatchSource;
  readonly #onChange: (item?: Item) => void;
  readonly #timing: InformerTiming;
  readonly #stopping = new AbortController();
  #watching = new AbortController();
  #renewal: Promise<void> | undefined;
  #items = new Map<string, Item>();
  #resourceVersion = '';
  /** The list request that the copy comes from. It is unset from a failure until the next attempt. */
  #listing: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;

  /** `onChange` is called without an item when any may have changed, or the copy can no longer be trusted. */
  constructor(client: KubeClient, source: WatchSource, onChange: (item?: Item) => void, timing = defaultTiming) {
    this.#client = client;
    this.#source = source;
    this.#onChange = onChange;
    this.#timing = timing;
  }

  /** Resolves when the copy is being kept current, and starts that if need be. Call it before every read. */
  ready(): Promise<void> {
    this.#listing ??= this.#start();
    return this.#listing;
  }

  /** Lists the objects again. Until its deadline, a watch that has gone silent looks like one that has no events. */
  renew(): Promise<void> {
    this.#renewal ??= this.ready()
      .then(() => {
        this.#watching.abort();
        this.#listing = this.#start();
        return this.#listing;
      })
      .then(
        () => this.#onChange(),
        (error) => (this.#stopping.signal.aborted ? undefined : Promise.reject(error)),
      )
      .finally(() => {
        this.#renewal = undefined;
      });
    return this.#renewal;
  }

  get(name: { namespace?: string; name: string }): Item | undefined {
    return this.#items.get(objectKey(name));
  }

  items(): Item[] {
    return [...this.#items.values()];
  }

  stop(): void {
    this.#stopping.abort();
    this.#watching.abort();
    clearTimeout(this.#retry);
  }

  #start(): Promise<void> {
    clearTimeout(this.#retry);
    this.#watching = new AbortController();
    const { signal } = this.#watching;
    const listing = this.#list();
    listing.then(
      () => this.#follow(signal).catch((error) => signal.aborted || this.#fail(error, { wasCurrent: true })),
      (error) => this.#fail(error, { wasCurrent: false }),
    );
    return listing;
  }

  async #list(): Promise<void> {
    const { path, labelSelector, fieldSelector, metadataOnly } = this.#source;
    const options = { query: { labelSelector, fieldSelector }, metadataOnly, signal: this.#stopping.signal };
    const { items, resourceVersion } = await this.#client.list<Item>(path, options);
    this.#items = new Map(items.map((item) => [objectKey(item.metadata), trimManagedFields(item)]));
    this.#resourceVersion = resourceVersion;
    if (this.#failures > 0) this.#onChange();
  }

  async #follow(signal: AbortSignal): Promise<never> {
    const { path, labelSelector, fieldSelector, metadataOnly } = this.#source;
    const { watchSeconds, graceMs } = this.#timing;
    for (;;) {
      const seconds = Math.round(watchSeconds * (1 + Math.random() / 2));
      const resourceVersion = this.#resourceVersion;
      const query = {
        labelSelector,
        fieldSelector,
        resourceVersion,
        allowWatchBookmarks: 'true',
        timeoutSeconds: String(seconds),
      };
      const options = { query, metadataOnly, timeoutMs: seconds * 1000 + graceMs, signal };
      const startedAt = performance.now();
      await this.#client.watch<Item>(path, options, (event) => this.#receive(event));
      if (performance.now() - startedAt < 500) throw new Error('the watch ended as soon as it began');
      this.#failures = 0;
    }
  }

  #receive(event: WatchEvent<Item>): void {
    if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object.message);
    const { type, object } = event;
    this.#resourceVersion = object.metadata.resourceVersion ?? this.#resourceVersion;
    if (type === 'BOOKMARK') return;
    if (type === 'DELETED') this.#items.delete(objectKey(object.metadata));
    else this.#items.set(objectKey(object.metadata), trimManagedFields(object));
    this.#onChange(object);
  }

  #fail(error: unknown, { wasCurrent }: { wasCurrent: boolean }): void {
    if (this.#stopping.signal.aborted) return;
    this.#listing = undefined;
    this.#failures++;
    // An expired version is routine: list again at once. Listeners hear of it when the new list is in.
    const isRoutine = this.#failures === 1 && hasStatus(error, 410);
    const retry = (): void => void this.ready().catch(() => this.#onChange());
    this.#retry = setTimeout(retry, isRoutine ? 0 : backoff(this.#failures));
    // A listener that is told asks for a new list at once, so only the first of a run of failures is told at once.
    if (wasCurrent && this.#failures === 1 && !isRoutine) this.#onChange();
  }
}

function trimManagedFields<Item extends KubeObject>(item: Item): Item {
  if (!needsManagedFields(item)) item.metadata.managedFields = undefined;
  return item;
}
