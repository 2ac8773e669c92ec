import { type KubeObject, objectKey, pathOf } from '../../model/kubernetes/objects.ts';
import type { KubeConnection, KubeSession } from '../connections.ts';
import type { ServedKind } from '../discovery/discovery.ts';
import type { WatchSource } from '../watch/informer.ts';

export interface ObjectAddress {
  readonly served: ServedKind;
  readonly namespace?: string;
  readonly name: string;
}

/** The version of an object that was read directly. Its watched copy must be at least this new. */
type MinimumVersion = Pick<KubeObject['metadata'], 'uid' | 'generation' | 'resourceVersion'>;

/** A kind without generations, such as a Service, has caught up once the watch has shown the very same version. */
function hasReached({ metadata }: KubeObject, minimum: MinimumVersion): boolean {
  if (metadata.uid !== minimum.uid) return false;
  if (minimum.generation) return (metadata.generation ?? 0) >= minimum.generation;
  if (metadata.resourceVersion === minimum.resourceVersion) minimum.resourceVersion = undefined;
  return minimum.resourceVersion === undefined;
}

/**
 * Reads objects from watches. A watch lags, and right after a write would still show the healthy state from before
 * it. So each object is first read directly, and its watched copy counts only once it has caught up.
 */
export class CaughtUpReader {
  readonly #follower: string;
  readonly #labelSelector: string;
  readonly #minimums = new Map<string, MinimumVersion>();
  #kube: KubeConnection | undefined;

  /** `labelSelector` should match the objects; it keeps the watches small. */
  constructor(follower: string, labelSelector: string) {
    this.#follower = follower;
    this.#labelSelector = labelSelector;
  }

  async follow(addresses: readonly ObjectAddress[], kube: KubeConnection, wake: () => void): Promise<void> {
    this.#kube = kube;
    const interests = addresses.map((address) => ({
      source: this.#sourceOf(address),
      concerns: ({ metadata }: KubeObject) => objectKey(metadata) === objectKey(address),
    }));
    await kube.watches.follow(this.#follower, interests, wake);
  }

  async read(address: ObjectAddress, { kube, signal }: KubeSession): Promise<KubeObject | undefined> {
    const path = pathOf(address.served, address);
    const minimum = this.#minimums.get(path);
    const watched = kube.watches.get(this.#sourceOf(address), address);
    if (minimum && watched && hasReached(watched, minimum)) return watched;
    const actual = await kube.client.find<KubeObject>(path, { signal });
    if (!actual) return undefined;
    const { uid, generation, resourceVersion } = actual.metadata;
    this.#minimums.set(path, { uid, generation, resourceVersion });
    return actual;
  }

  /** Makes the next read of each object a direct one. Call it after a write, which the watches may not show yet. */
  invalidate(): void {
    this.#minimums.clear();
  }

  stop(): void {
    this.#kube?.watches.unfollow(this.#follower);
  }

  #sourceOf({ served }: ObjectAddress): WatchSource {
    return { path: pathOf(served), labelSelector: this.#labelSelector };
  }
}
