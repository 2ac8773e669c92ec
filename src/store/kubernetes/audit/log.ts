import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { KubeClient } from '../../../kube/client/client.ts';
import { type RetentionGroup, retentionGroupOf } from '../../../model/audit/retention.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { AuditEvent } from '../../../model/reporting/report.ts';
import type { Clock } from '../../../system/time/clock.ts';
import type { AuditLog, AuditPage, AuditQuery } from '../../contract.ts';
import { ignoreConflict } from '../../retry.ts';
import { Collection } from '../collection.ts';
import {
  type AuditBatch,
  auditBatchType,
  batchOf,
  batchSelectorOf,
  countLabel,
  isBatched,
  matchesAmong,
  mayMatchBatched,
} from './batch.ts';
import { BatchWriter } from './batch-writer.ts';
import { SingleEvents } from './events.ts';
import { type KeyedEvent, keyOf, keyPattern, lastTime, newest, type Search, suffixOf, timeIn } from './search.ts';

/** A batch may hold one event or hundreds, so a search reads few batches at first. */
const batchesPerPage = { first: 4, most: 64 };

/** A process that is stopping waits no longer than this for the hub to take its last events. */
const closeTimeoutMs = 5000;

/** The audit log of a hub. The routine steps of clusters share AuditBatches, and any other event is an AuditEvent. */
export class HubAudit implements AuditLog {
  readonly #singles: SingleEvents;
  readonly #batches: Collection<KubeObject & AuditBatch>;
  readonly #batchWriter: BatchWriter;
  readonly #writer = randomBytes(4).toString('hex');
  readonly #closed = new AbortController();
  #serial = 0;

  constructor(client: KubeClient, clock: Clock) {
    this.#singles = new SingleEvents(client);
    this.#batches = Collection.of(client, auditBatchType);
    this.#batchWriter = new BatchWriter(clock, async (events) => {
      await this.#batches.create(batchOf(this.#writer, events), this.#closed.signal).catch(ignoreConflict);
    });
  }

  async append(event: AuditEvent): Promise<void> {
    const serial = this.#serial++;
    if (isBatched(event)) await this.#batchWriter.add({ ...event, serial });
    else await this.#singles.create({ key: keyOf(event, event.id ?? suffixOf(this.#writer, serial)), event });
  }

  flush(): Promise<void> {
    return this.#batchWriter.flush();
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#closed.abort(new Error('no answer in time')), closeTimeoutMs);
    await this.#batchWriter.close().finally(() => clearTimeout(timer));
  }

  async list(query: AuditQuery): Promise<AuditEvent[]> {
    return (await this.page(query)).items.reverse();
  }

  /** The cursor is the key of the last event of the page before. */
  async page({ limit, cursor = '', ...filter }: AuditQuery & { cursor?: string }): Promise<AuditPage> {
    if (cursor && !keyPattern.test(cursor))
      throw new InvalidInput('the cursor is not valid; start again from the first page of the audit log');
    const until = Math.min(filter.until ?? lastTime, cursor ? timeIn(cursor) : lastTime);
    if (until < 0) return { items: [] };
    const search = { filter, since: filter.since ?? 0, until, after: cursor, count: limit + 1 };
    const [singles, batched] = await Promise.all([this.#singles.find(search), this.#findBatched(search)]);
    const found = newest([...singles, ...batched], search.count);
    const next = found.length > limit ? found[limit - 1]?.key : undefined;
    return { items: found.slice(0, limit).map(({ event }) => event), next };
  }

  async prune({ keep, before }: { keep: number; before: number }, signal?: AbortSignal): Promise<void> {
    const singles = (await this.#singles.listLabelled(signal)).map(({ metadata }) => ({
      metadata,
      collection: this.#singles.collection,
      group: retentionGroupOf(metadata.labels ?? {}),
      count: 1,
    }));
    const batches = (await this.#batches.list({ metadataOnly: true, signal })).map(({ metadata }) => ({
      metadata,
      collection: this.#batches,
      group: 'ClusterSteps' as const,
      count: Number(metadata.labels?.[countLabel] ?? 1),
    }));
    const newestFirst = [...singles, ...batches].sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const newer: Record<RetentionGroup, number> = { People: 0, ClusterSteps: 0, Controller: 0 };
    const old = newestFirst.filter(({ metadata, group, count }) => {
      const isOld = newer[group] >= keep || timeIn(metadata.name) < before;
      newer[group] += count;
      return isOld;
    });
    await pLimit(4).map(old, (each) => each.collection.delete(each, signal).catch(ignoreConflict));
  }

  /** The result is not in order, and may hold an event twice. */
  async #findBatched(search: Search): Promise<KeyedEvent[]> {
    if (!mayMatchBatched(search.filter)) return [];
    // The waiting events are read first, so that one that is written meanwhile is found twice rather than not at all.
    let found = matchesAmong(this.#writer, this.#batchWriter.waiting, search);
    const newestFirst = this.#batches.scan(batchSelectorOf(search), batchesPerPage.first, batchesPerPage.most);
    for await (const { metadata, spec } of newestFirst) {
      // The periods of batches overlap, but no event is newer than the name of its batch.
      if (timeIn(metadata.name) < search.since) break;
      if (found.length >= search.count) found = newest(found, search.count);
      if (found.length === search.count && found.every(({ key }) => key < metadata.name)) break;
      found.push(...matchesAmong(spec.writer, spec.events, search));
    }
    return found;
  }
}
