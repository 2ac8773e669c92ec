import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { KubeClient } from '../../kube/client/client.ts';
import { labelsOfEvent, labelsOfFilter } from '../../model/audit/labels.ts';
import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { type AuditEvent, auditEvent } from '../../model/reporting/report.ts';
import { newResource, type Resource, type ResourceType } from '../../model/resources/resource.ts';
import type { Labels } from '../../model/values/labels.ts';
import type { AuditLog, AuditPage, AuditQuery } from '../contract.ts';
import { ignoreConflict } from '../retry.ts';
import { Collection, labelSelectorOf } from './collection.ts';

export const auditEventType: ResourceType<AuditEvent> = {
  kind: 'AuditEvent',
  plural: 'auditevents',
  shortNames: [],
  columns: { Time: '.spec.time', Actor: '.spec.actor', Action: '.spec.action', Object: '.spec.object' },
  author: 'sluice',
  spec: auditEvent,
  status: z.object({}),
};

type StoredEvent = KubeObject & Resource<AuditEvent>;

/** A label selector can compare whole numbers, so this label holds the milliseconds since the epoch. */
const timeLabel = 'sluice.dev/time';

const labelsOf = (event: AuditEvent): Labels => ({
  ...labelsOfEvent(event),
  [timeLabel]: String(Date.parse(event.time)),
});

/**
 * An API server sorts lists only by name. So an event's name starts with the milliseconds left until the year 2286, and
 * the newest event comes first.
 */
const lastTime = 10 ** 13 - 1;
const countdown = (time: number): string => String(lastTime - time).padStart(13, '0');
const timeIn = (name: string): number => lastTime - Number.parseInt(name, 10);

/** The audit log of a hub, which has an AuditEvent resource for each event. */
export class HubAudit implements AuditLog {
  readonly #events: Collection<StoredEvent>;
  readonly #writer = randomBytes(4).toString('hex');
  /** This number counts down like the time, and orders this process's events within one millisecond. */
  #serial = Number.MAX_SAFE_INTEGER;
  /** An older Sluice gave its events no labels for the filters. This is unset once none of those has been found. */
  #mayHaveUnlabelled = true;

  constructor(client: KubeClient) {
    this.#events = Collection.of(client, auditEventType);
  }

  async append(event: AuditEvent): Promise<void> {
    const unique = event.id ?? `${(this.#serial--).toString(36)}-${this.#writer}`;
    const metadata = { name: `${countdown(Date.parse(event.time))}-${unique}`, labels: labelsOf(event) };
    await this.#events.create(newResource(auditEventType, metadata, event)).catch(ignoreConflict);
  }

  async list(query: AuditQuery): Promise<AuditEvent[]> {
    return (await this.page(query)).items.reverse();
  }

  /** The cursor is the name of the last event of the page before. */
  async page({ limit, cursor = '', ...filter }: AuditQuery & { cursor?: string }): Promise<AuditPage> {
    if (!/^(\d{13}-[-a-z0-9]+)?$/.test(cursor))
      throw new InvalidInput('the cursor is not valid; start again from the first page of the audit log');
    const search = {
      labels: labelsOfFilter(filter),
      since: filter.since ?? 0,
      until: Math.min(filter.until ?? lastTime, cursor ? timeIn(cursor) : lastTime),
      after: cursor,
      count: limit + 1,
    };
    // In this order, an event that gets its labels meanwhile is found twice rather than not at all.
    const found = [...(await this.#findUnlabelled(search)), ...(await this.#findLabelled(search))];
    const byName = [...new Map(found.map(({ metadata, spec }) => [metadata.name, spec]))];
    byName.sort(([a], [b]) => (a < b ? -1 : 1));
    const next = byName.length > limit ? byName[limit - 1]?.[0] : undefined;
    return { items: byName.slice(0, limit).map(([, event]) => event), next };
  }

  /** Removes old events, and gives their labels to those that an older Sluice has written. */
  async prune({ keep, before }: { keep: number; before: number }, signal?: AbortSignal): Promise<void> {
    const newestFirst = await this.#events.list({ metadataOnly: true, signal });
    const old = newestFirst.filter(({ metadata }, index) => index >= keep || timeIn(metadata.name) < before);
    await pLimit(4).map(old, (event) => this.#events.delete(event, signal).catch(ignoreConflict));
    if (newestFirst.every(({ metadata }) => metadata.labels?.[timeLabel] !== undefined)) return;
    const unlabelled = await this.#events.list({ query: { labelSelector: `!${timeLabel}` }, signal });
    await pLimit(4).map(unlabelled, (event) => {
      const value = { ...event.metadata.labels, ...labelsOf(event.spec) };
      const edit = { op: 'add', path: '/metadata/labels', value } as const;
      return this.#events.patch(event, [edit], { signal }).then(() => {}, ignoreConflict);
    });
  }

  #findLabelled(search: Search): Promise<StoredEvent[]> {
    const { labels, until, count } = search;
    if (until < 0) return Promise.resolve([]);
    // `since` is not selected. The search stops at the first older event, and the API server would scan on to the end.
    const selector = [labelSelectorOf(labels), `${timeLabel}<${until + 1}`].filter(Boolean).join(',');
    return firstMatches(this.#events.scan(selector, count + 1), search);
  }

  async #findUnlabelled(search: Search): Promise<StoredEvent[]> {
    this.#mayHaveUnlabelled &&= !(await this.#events.scan(`!${timeLabel}`, 1).next()).done;
    return this.#mayHaveUnlabelled ? firstMatches(this.#events.scan(`!${timeLabel}`, 500), search) : [];
  }
}

/** Asks for the newest `count` events that have the labels, are within the times, and whose names follow `after`. */
interface Search {
  readonly labels: Labels;
  readonly since: number;
  readonly until: number;
  readonly after: string;
  readonly count: number;
}

async function firstMatches(newestFirst: AsyncIterable<StoredEvent>, search: Search): Promise<StoredEvent[]> {
  const wanted = Object.entries(search.labels);
  const found: StoredEvent[] = [];
  for await (const event of newestFirst) {
    const { name } = event.metadata;
    if (timeIn(name) < search.since) break;
    if (name <= search.after || timeIn(name) > search.until) continue;
    const labels = labelsOfEvent(event.spec);
    if (wanted.every(([key, value]) => labels[key] === value) && found.push(event) === search.count) break;
  }
  return found;
}
