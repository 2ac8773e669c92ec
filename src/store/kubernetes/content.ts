import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client/client.ts';
import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { type ContentPart, contentLabel, contentType, labelOfContent } from '../../model/resources/content.ts';
import { type Resource, toTimestamp } from '../../model/resources/resource.ts';
import { digestOf } from '../../model/values/digest.ts';
import { joinContent, splitContent } from '../../system/files/content-parts.ts';
import type { Clock } from '../../system/time/clock.ts';
import { MissingContent, type SweptContentStore } from '../contract.ts';
import { ignoreConflict, retryOnConflict } from '../retry.ts';
import { Collection, labelSelectorOf } from './collection.ts';

const keptLabel = 'sluice.dev/kept';
const putAnnotation = 'sluice.dev/put';

type Part = KubeObject & Resource<ContentPart>;

/**
 * Stores content as Content resources, which have two owners. Git supplies some and may prune them at any time, and
 * those are only read. `put` writes Sluice's own copy under other names, so that a rollback still finds a chart that
 * Git has dropped.
 */
export class HubContent implements SweptContentStore {
  readonly #parts: Collection<Part>;
  readonly #clock: Clock;

  constructor(client: KubeClient, clock: Clock) {
    this.#parts = Collection.of(client, contentType);
    this.#clock = clock;
  }

  async put(bytes: Uint8Array): Promise<string> {
    await pLimit(4).map(await splitContent(bytes), (part) => retryOnConflict(() => this.#keep(part)));
    return digestOf(bytes);
  }

  async get(digest: string): Promise<Buffer> {
    for (const owner of [keptLabel, `!${keptLabel}`]) {
      const labelSelector = `${labelSelectorOf(labelOfContent(digest))},${owner}`;
      const parts = await this.#parts.list({ query: { labelSelector }, timeoutMs: 120_000 });
      const bytes = await joinContent(
        digest,
        parts.map(({ spec }) => spec),
      );
      if (bytes) return bytes;
    }
    throw new MissingContent(digest);
  }

  /** A part is deleted only if it is unchanged since it was listed, so a concurrent `put` leaves the content whole. */
  async sweep({ keep, before }: { keep: ReadonlySet<string>; before: number }, signal?: AbortSignal): Promise<void> {
    const wanted = new Set([...keep].map((digest) => labelOfContent(digest)[contentLabel]));
    for (const part of await this.#parts.list({ query: { labelSelector: keptLabel }, metadataOnly: true, signal })) {
      const { labels, annotations } = part.metadata;
      const isOld = Date.parse(annotations?.[putAnnotation] ?? '') < before;
      if (isOld && !wanted.has(labels?.[contentLabel])) await this.#parts.delete(part, signal).catch(ignoreConflict);
    }
  }

  /** Calls back for each part that Git supplies. */
  watch(onArrival: () => void, signal: AbortSignal): Promise<void> {
    const supplied = { labelSelector: `!${keptLabel}`, metadataOnly: true };
    return this.#parts.watch(supplied, (change) => change === 'put' && onArrival(), signal);
  }

  async #keep(part: Resource<ContentPart>): Promise<void> {
    const name = `kept-${part.metadata.name}`;
    const annotations = { [putAnnotation]: toTimestamp(this.#clock.now()) };
    const stamp = { op: 'add', path: '/metadata/annotations', value: annotations } as const;
    if (await this.#parts.patch({ metadata: { name } }, [stamp]).catch(ignoreConflict)) return;
    const labels = { ...part.metadata.labels, [keptLabel]: 'true' };
    await this.#parts.create({ ...part, metadata: { name, labels, annotations } });
  }
}
