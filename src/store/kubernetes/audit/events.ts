import pLimit from 'p-limit';
import { z } from 'zod';
import type { KubeClient } from '../../../kube/client/client.ts';
import { labelsOfEvent, labelsOfFilter } from '../../../model/audit/labels.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { type AuditEvent, auditEvent } from '../../../model/reporting/report.ts';
import { newResource, type Resource, type ResourceType } from '../../../model/resources/resource.ts';
import type { Labels } from '../../../model/values/labels.ts';
import { ignoreConflict } from '../../retry.ts';
import { Collection, labelSelectorOf } from '../collection.ts';
import { isInRange, type KeyedEvent, type Search, timeIn, timeLabel } from './search.ts';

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

const labelsOf = (event: AuditEvent): Labels => ({
  ...labelsOfEvent(event),
  [timeLabel]: String(Date.parse(event.time)),
});

/** The events that have an AuditEvent resource each. The resource's name is the event's key. */
export class SingleEvents {
  readonly collection: Collection<StoredEvent>;
  /** An older Sluice gave its events no labels for the filters. This is unset once none of those has been found. */
  #mayHaveUnlabelled = true;

  constructor(client: KubeClient) {
    this.collection = Collection.of(client, auditEventType);
  }

  async create({ key, event }: KeyedEvent): Promise<void> {
    const resource = newResource(auditEventType, { name: key, labels: labelsOf(event) }, event);
    await this.collection.create(resource).catch(ignoreConflict);
  }

  /** The result is not in order, and may hold an event twice. */
  async find(search: Search): Promise<KeyedEvent[]> {
    // In this order, an event that gets its labels meanwhile is found twice rather than not at all.
    return [...(await this.#findUnlabelled(search)), ...(await this.#findLabelled(search))];
  }

  /** Returns the metadata of all events, after it has given labels to those that an older Sluice has written. */
  async listLabelled(signal?: AbortSignal): Promise<KubeObject[]> {
    const all = await this.collection.list({ metadataOnly: true, signal });
    if (all.every(({ metadata }) => metadata.labels?.[timeLabel] !== undefined)) return all;
    const unlabelled = await this.collection.list({ query: { labelSelector: `!${timeLabel}` }, signal });
    await pLimit(4).map(unlabelled, (event) => {
      const value = { ...event.metadata.labels, ...labelsOf(event.spec) };
      const edit = { op: 'add', path: '/metadata/labels', value } as const;
      return this.collection.patch(event, [edit], { signal }).then(() => {}, ignoreConflict);
    });
    return this.collection.list({ query: { labelSelector: timeLabel }, metadataOnly: true, signal });
  }

  #findLabelled(search: Search): Promise<KeyedEvent[]> {
    const { filter, until, count } = search;
    // `since` is not selected. The search stops at the first older event, and the API server would scan on to the end.
    const selector = [labelSelectorOf(labelsOfFilter(filter)), `${timeLabel}<${until + 1}`].filter(Boolean).join(',');
    return firstMatches(this.collection.scan(selector, count + 1), search);
  }

  async #findUnlabelled(search: Search): Promise<KeyedEvent[]> {
    this.#mayHaveUnlabelled &&= !(await this.collection.scan(`!${timeLabel}`, 1).next()).done;
    return this.#mayHaveUnlabelled ? firstMatches(this.collection.scan(`!${timeLabel}`, 500), search) : [];
  }
}

async function firstMatches(newestFirst: AsyncIterable<StoredEvent>, search: Search): Promise<KeyedEvent[]> {
  const wanted = Object.entries(labelsOfFilter(search.filter));
  const found: KeyedEvent[] = [];
  for await (const { metadata, spec: event } of newestFirst) {
    if (timeIn(metadata.name) < search.since) break;
    if (!isInRange(metadata.name, search)) continue;
    const labels = labelsOfEvent(event);
    if (wanted.every(([name, value]) => labels[name] === value)) found.push({ key: metadata.name, event });
    if (found.length === search.count) break;
  }
  return found;
}
