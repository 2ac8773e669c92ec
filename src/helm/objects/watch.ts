import pLimit from 'p-limit';
import { hasStatus } from '../../kube/client/client.ts';
import type { KubeConnection, KubeSession } from '../../kube/connections.ts';
import type { ServedKind } from '../../kube/discovery/discovery.ts';
import { isWatched } from '../../kube/health/decide/judge.ts';
import type { WatchSource } from '../../kube/watch/informer.ts';
import { parseSelector, selects } from '../../model/expressions/selector.ts';
import { type KubeObject, objectKey, pathOf } from '../../model/kubernetes/objects.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { type ExpectedObject, type LocatedObject, locateObject, readObject, toObservedObject } from './read.ts';
import type { ObjectName } from './spec/manifest.ts';
import { objectClaim } from './spec/names.ts';
import type { ObservedObject } from './spec/observed.ts';

export interface WatchContext extends KubeSession {
  readonly wake: () => void;
}

export interface ObjectQuery extends WatchContext {
  readonly objects: readonly ObjectName[];
  /** The version must change whenever what is expected of the objects does. */
  readonly version: string;
  /**
   * Returns what is expected of each object, in the order of `objects`. It is called only if one of them has to be
   * compared.
   */
  expectations(): Promise<readonly (ExpectedObject | undefined)[]>;
}

/** Returns a text that changes when an object does, but not with its status, where the kind has a generation. */
const changeStampOf = ({
  metadata: { uid, generation, resourceVersion, labels, annotations, deletionTimestamp },
}: KubeObject): string =>
  canonicalJson([uid, generation ? [generation, labels, annotations, deletionTimestamp] : resourceVersion]);

/**
 * Keeps the observations of some objects current. It watches little more than their metadata, on watches that all
 * changes on a cluster share, and reads an object only when that has changed.
 */
export class ObjectWatch {
  readonly #follower: string;
  readonly #labelSelector: string;
  readonly #seen = new Map<string, { stamp: string; observed: ObservedObject }>();
  /** The objects that lack the label, and so are watched without it. */
  readonly #unlabelled = new Set<string>();
  /** The watches that the cluster refuses. Their objects are read at each observation. */
  readonly #refused = new Set<string>();
  #followed: string[] = [];
  #kube: KubeConnection | undefined;
  #version = '';

  constructor(follower: string, labelSelector: string) {
    this.#follower = follower;
    this.#labelSelector = labelSelector;
  }

  async observe(query: ObjectQuery): Promise<ObservedObject[]> {
    if (query.version !== this.#version || query.kube !== this.#kube) this.invalidate();
    this.#version = query.version;
    this.#kube = query.kube;
    const located: LocatedObject[] = [];
    for (const object of query.objects) located.push(await locateObject(object, query));
    if (!(await this.#follow(located, query))) return this.observe(query);
    let loading: ReturnType<ObjectQuery['expectations']> | undefined;
    const expectation = async (index: number) => {
      loading ??= query.expectations();
      return (await loading)[index];
    };
    const unlabelled = this.#unlabelled.size;
    const observedObjects = await pLimit(8).map(located, (each, index) =>
      this.#observeObject(each, () => expectation(index), query),
    );
    // No change may fall between reading an object and watching it.
    return this.#unlabelled.size > unlabelled ? this.observe(query) : observedObjects;
  }

  /** Call after a write, which the watches may not show yet. */
  invalidate(): void {
    this.#seen.clear();
    this.#unlabelled.clear();
    this.#refused.clear();
  }

  stop(except: readonly string[] = []): void {
    for (const follower of this.#followed) if (!except.includes(follower)) this.#kube?.watches.unfollow(follower);
    this.#followed = [...except];
  }

  /** Kinds whose health is judged are watched whole anyway, and that watch serves both. */
  #sourceOf(object: ObjectName, served: ServedKind): WatchSource {
    if (this.#unlabelled.has(objectClaim(object)))
      return { path: pathOf(served, { namespace: object.namespace }), metadataOnly: true };
    const source = { path: pathOf(served), labelSelector: this.#labelSelector };
    return isWatched(object) ? source : { ...source, metadataOnly: true };
  }

  /** Starts the watches. Returns false if a kind has turned out to be gone. */
  async #follow(located: readonly LocatedObject[], { kube, wake }: WatchContext): Promise<boolean> {
    const groups = new Map<string, { source: WatchSource; sample: ObjectName; keys: Set<string> }>();
    for (const { object, served } of located) {
      const source = served && this.#sourceOf(object, served);
      const follower = `${this.#follower} ${canonicalJson(source)}`;
      if (!source || this.#refused.has(follower)) continue;
      const group = groups.get(follower) ?? {
        source,
        sample: { ...object, apiVersion: served.apiVersion },
        keys: new Set(),
      };
      groups.set(follower, group);
      group.keys.add(objectKey(object));
    }
    this.stop([...groups.keys()]);
    const outcomes = [...groups].map(async ([follower, { source, sample, keys }]) => {
      try {
        await kube.watches.follow(
          follower,
          [{ source, concerns: ({ metadata }) => keys.has(objectKey(metadata)) }],
          wake,
        );
        return true;
      } catch (error) {
        if (!hasStatus(error, 403, 404, 405)) throw error;
        kube.watches.unfollow(follower);
        this.#refused.add(follower);
        if (hasStatus(error, 404)) kube.discovery.forget(sample.apiVersion, sample.kind);
        return !hasStatus(error, 404);
      }
    });
    return (await Promise.all(outcomes)).every(Boolean);
  }

  async #observeObject(
    located: LocatedObject,
    expectation: () => Promise<ExpectedObject | undefined>,
    session: KubeSession,
  ): Promise<ObservedObject> {
    const { object, served } = located;
    const key = objectClaim(object);
    const known = this.#seen.get(key);
    const watched = served && session.kube.watches.get(this.#sourceOf(object, served), object);
    if (watched && known?.stamp === changeStampOf(watched)) return known.observed;
    const live = await readObject(located, session);
    if (live && known?.stamp === changeStampOf(live)) return known.observed;
    const observed = await toObservedObject(located, live, await expectation(), session);
    if (!live) return observed;
    this.#seen.set(key, { stamp: changeStampOf(live), observed });
    if (!selects(parseSelector(this.#labelSelector), { name: '', labels: live.metadata.labels ?? {} }))
      this.#unlabelled.add(key);
    return observed;
  }
}
