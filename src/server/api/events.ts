import { z } from 'zod';
import { changeId } from '../../model/resources/change.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import { isA, type Stored, timestamp, toTimestamp } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import { delay } from '../../system/time/delay.ts';
import { HttpError } from './errors.ts';
import { limits } from './limits.ts';

const coalesceMs = 500;
export const heartbeatMs = 5000;
const maxNames = 200;

export const feedEvent = z.discriminatedUnion('type', [
  z
    .object({ type: z.literal('reset'), time: timestamp })
    .describe('Anything may have changed; read again what you show.'),
  z.object({
    type: z.literal('changed'),
    time: timestamp,
    changes: z.array(z.string()).describe('Those that have changed, or whose Rollouts or Deliveries have.'),
    clusters: z.array(z.string()).describe('Those that have changed, or whose Deliveries have.'),
  }),
  z.object({ type: z.literal('heartbeat'), time: timestamp }),
]);
export type FeedEvent = z.infer<typeof feedEvent>;

/** What has changed. If neither field is set, anything may have. */
interface FeedTopic {
  readonly change?: string;
  readonly cluster?: string;
}

/** What one reader has yet to be sent. It never holds more than `maxNames` names, however slowly the reader reads. */
class Backlog {
  readonly actor: string;
  readonly #changes = new Set<string>();
  readonly #clusters = new Set<string>();
  #isEverything = true;

  constructor(actor: string) {
    this.actor = actor;
  }

  add({ change, cluster }: FeedTopic): void {
    if (this.#isEverything) return;
    if (change) this.#changes.add(change);
    if (cluster) this.#clusters.add(cluster);
    this.#isEverything = !(change || cluster) || this.#changes.size + this.#clusters.size > maxNames;
  }

  take(time: string): FeedEvent | undefined {
    const [changes, clusters, isEverything] = [[...this.#changes], [...this.#clusters], this.#isEverything];
    this.#changes.clear();
    this.#clusters.clear();
    this.#isEverything = false;
    if (isEverything) return { type: 'reset', time };
    return changes.length + clusters.length > 0 ? { type: 'changed', time, changes, clusters } : undefined;
  }
}

/** Tells readers what to read again. Events carry no state, so a reader that reconnects has nothing to resume. */
export class ChangeFeed {
  readonly #backlogs = new Set<Backlog>();
  readonly #kinds: Runtime['kinds'];

  constructor(kinds: Runtime['kinds']) {
    this.#kinds = kinds;
  }

  /** Tells every reader that the resource has changed or, if none is given, that anything may have. */
  notify(resource?: Stored): void {
    for (const backlog of this.#backlogs) backlog.add(resource ? this.#topicOf(resource) : {});
  }

  #topicOf(resource: Stored): FeedTopic {
    if (isA(deliveryType, resource)) return resource.spec;
    if (isA(rolloutType, resource)) return { change: resource.spec.change };
    if (isA(clusterType, resource)) return { cluster: resource.metadata.name };
    const kind = this.#kinds.find(({ type }) => type.kind === resource.kind);
    return { change: kind && changeId(kind.prefix, resource) };
  }

  /**
   * Yields a reset and then the changes. Throws when the store stops answering, so that silence always means no change.
   */
  async *follow({ actor, store, clock, signal }: Runtime): AsyncGenerator<FeedEvent> {
    if ([...this.#backlogs].filter((each) => each.actor === actor).length >= limits.streamsPerCaller)
      throw new HttpError('TooManyRequests', `${actor} has ${limits.streamsPerCaller} event streams open already`);
    const backlog = new Backlog(actor);
    this.#backlogs.add(backlog);
    signal.addEventListener('abort', () => this.#backlogs.delete(backlog));
    try {
      for (let beatAt = clock.now() + heartbeatMs; !signal.aborted; await delay(clock, coalesceMs, signal)) {
        const event = backlog.take(toTimestamp(clock.now()));
        if (event) yield event;
        if (clock.now() < beatAt) continue;
        await store.lockHolder();
        yield { type: 'heartbeat', time: toTimestamp(clock.now()) };
        beatAt = clock.now() + heartbeatMs;
      }
    } finally {
      this.#backlogs.delete(backlog);
    }
  }
}
