import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import type { KubeClient } from '../client/client.ts';
import { Informer, type WatchSource } from './informer.ts';

export interface WatchInterest {
  readonly source: WatchSource;
  concerns(object: KubeObject): boolean;
}

interface SharedInformer {
  readonly informer: Informer;
  /** The callback of each follower, which filters the changes that the follower cares about. */
  readonly listeners: Map<string, (object?: KubeObject) => void>;
  /** The callbacks of writers that wait to see their own write. */
  readonly awaiting: Set<() => void>;
}

const catchUpTimeoutMs = 2000;

/**
 * Holds the informers of one cluster. Followers of the same source share an informer, which stops when the last one
 * leaves.
 */
export class Watches {
  readonly #client: KubeClient;
  readonly #shared = new Map<string, SharedInformer>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Replaces what `follower` is woken for. Resolves once all of it is being watched. */
  async follow(follower: string, interests: readonly WatchInterest[], wake: () => void): Promise<void> {
    const wanted = new Set(interests.map(({ source }) => this.#sharedFor(source)));
    for (const shared of wanted) {
      const own = interests.filter(({ source }) => this.#sharedFor(source) === shared);
      shared.listeners.set(follower, (object) => (!object || own.some((each) => each.concerns(object))) && wake());
    }
    this.unfollow(follower, wanted);
    await Promise.all([...wanted].map(({ informer }) => informer.ready()));
  }

  /** Returns the watched copy of an object, from a source that is being followed. */
  get(source: WatchSource, name: { namespace?: string; name: string }): KubeObject | undefined {
    return this.#shared.get(canonicalJson(source))?.informer.get(name);
  }

  /** Returns the watched copies of all objects, from a source that is being followed. */
  items(source: WatchSource): KubeObject[] {
    const shared = this.#shared.get(canonicalJson(source));
    if (!shared) throw new Error(`the watch on ${source.path} was closed`);
    return shared.informer.items();
  }

  /** Lets a writer wait to see its write. Resolves at once if the source is not followed, and soon in any case. */
  async until(
    source: WatchSource,
    name: { namespace?: string; name: string },
    holds: (copy: KubeObject | undefined) => boolean,
  ): Promise<void> {
    const shared = this.#shared.get(canonicalJson(source));
    const isBehind = () => !holds(shared?.informer.get(name));
    if (!shared || !isBehind()) return;
    await new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        shared.awaiting.delete(check);
        resolve();
      };
      const check = () => isBehind() || end();
      const timer = setTimeout(end, catchUpTimeoutMs);
      shared.awaiting.add(check);
    });
  }

  /** Resolves once every copy has been read anew, and its followers have been woken. */
  async renew(): Promise<void> {
    await Promise.all([...this.#shared.values()].map(({ informer }) => informer.renew()));
  }

  unfollow(follower: string, except: ReadonlySet<SharedInformer> = new Set()): void {
    for (const [key, shared] of this.#shared) {
      if (except.has(shared) || !shared.listeners.delete(follower) || shared.listeners.size > 0) continue;
      shared.informer.stop();
      this.#shared.delete(key);
    }
  }

  /** Wakes every follower, as when these watches are about to be replaced by those of a new connection. */
  wakeAll(): void {
    for (const { listeners } of this.#shared.values()) for (const listener of listeners.values()) listener();
  }

  close(): void {
    for (const { informer } of this.#shared.values()) informer.stop();
    this.#shared.clear();
  }

  #sharedFor(source: WatchSource): SharedInformer {
    const key = canonicalJson(source);
    const known = this.#shared.get(key);
    if (known) return known;
    const listeners: SharedInformer['listeners'] = new Map();
    const awaiting: SharedInformer['awaiting'] = new Set();
    const informer = new Informer(this.#client, source, (object) => {
      for (const listener of [...listeners.values(), ...awaiting]) listener(object);
    });
    const shared = { informer, listeners, awaiting };
    this.#shared.set(key, shared);
    return shared;
  }
}
