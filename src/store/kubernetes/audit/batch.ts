// An AuditBatch holds many routine steps of clusters, all from one process. It is written once and never edited, so
// replicas do not compete for it.

import { z } from 'zod';
import {
  type AuditFilter,
  clusterStepActions,
  clustersNamedBy,
  controllerActor,
  labelValue,
} from '../../../model/audit/labels.ts';
import { isClusterStep } from '../../../model/audit/retention.ts';
import { type AuditEvent, auditEvent } from '../../../model/reporting/report.ts';
import { newResource, type Resource, type ResourceType, timestamp } from '../../../model/resources/resource.ts';
import type { Labels } from '../../../model/values/labels.ts';
import { labelSelectorOf } from '../collection.ts';
import { isInRange, type KeyedEvent, keyOf, newest, type Search, suffixOf, timeIn, timeLabel } from './search.ts';

/** With these two limits and its labels, a batch stays under half of the 1.5 MiB that etcd takes in one write. */
export const maxBatchEvents = 500;
const maxEventBytes = 1024;

const batchedEvent = auditEvent.omit({ id: true, clusters: true }).extend({
  serial: z.int().min(0).describe('Its place among all the events of the writer.'),
});
export type BatchedEvent = z.infer<typeof batchedEvent>;

const spec = z.object({
  writer: z.string().describe('A random name of the process that wrote the batch.'),
  from: timestamp.describe('The time of the oldest event.'),
  to: timestamp.describe('The time of the newest event.'),
  events: z.array(batchedEvent).min(1).max(maxBatchEvents),
});
export type AuditBatch = Resource<z.infer<typeof spec>>;

/** This label holds the number of events, so that old batches can be pruned without being read. */
export const countLabel = 'sluice.dev/events';

export const auditBatchType: ResourceType<AuditBatch['spec']> = {
  kind: 'AuditBatch',
  plural: 'auditbatches',
  shortNames: [],
  columns: { From: '.spec.from', To: '.spec.to' },
  author: 'sluice',
  spec,
  status: z.object({}),
};

/** An event with an id is never batched, since only its own resource can keep it from being stored twice. */
export const isBatched = (event: AuditEvent): boolean =>
  isClusterStep(event) && !event.id && !event.clusters && Buffer.byteLength(JSON.stringify(event)) <= maxEventBytes;

const keyed = (writer: string, { serial, ...event }: BatchedEvent): KeyedEvent => ({
  key: keyOf(event, suffixOf(writer, serial)),
  event,
});

/** A batch has a label for each cluster, object and action in it, so that the API server can pass over the others. */
const indexLabels = (values: Record<'cluster' | 'object' | 'action', readonly (string | undefined)[]>): Labels =>
  Object.fromEntries(
    Object.entries(values).flatMap(([field, all]) =>
      [...new Set(all)].flatMap((value) =>
        value === undefined ? [] : [[`${field}.sluice.dev/${labelValue(value)}`, 'true']],
      ),
    ),
  );

/** Returns a batch that is named by the key of its newest event, and labelled with the time of its oldest. */
export function batchOf(writer: string, events: BatchedEvent[]): AuditBatch {
  const newestFirst = newest(
    events.map((each) => keyed(writer, each)),
    events.length,
  );
  const [latest, earliest] = [newestFirst[0], newestFirst.at(-1)];
  if (!latest || !earliest) throw new Error('a batch needs at least one event');
  const labels = {
    ...indexLabels({
      cluster: events.flatMap(clustersNamedBy),
      object: events.map(({ object }) => object),
      action: events.map(({ action }) => action),
    }),
    [timeLabel]: String(timeIn(earliest.key)),
    [countLabel]: String(events.length),
  };
  const period = { from: earliest.event.time, to: latest.event.time };
  return newResource(auditBatchType, { name: latest.key, labels }, { writer, ...period, events });
}

export const mayMatchBatched = ({ actor, action, withoutRoutine, wideControls }: AuditFilter): boolean =>
  !withoutRoutine &&
  !wideControls &&
  (actor === undefined || actor === controllerActor) &&
  (action === undefined || clusterStepActions.includes(action));

/** Returns the label selector of the batches that may hold a match. */
export function batchSelectorOf({ filter: { cluster, object, action }, until }: Search): string {
  const labels = indexLabels({ cluster: [cluster], object: [object], action: [action] });
  return [labelSelectorOf(labels), `${timeLabel}<${until + 1}`].filter(Boolean).join(',');
}

/** Returns the events that match a search, whose filter has passed `mayMatchBatched`. */
export function matchesAmong(writer: string, events: readonly BatchedEvent[], search: Search): KeyedEvent[] {
  const { cluster, object, action } = search.filter;
  return events
    .filter((event) => (object ?? event.object) === event.object && (action ?? event.action) === event.action)
    .filter((event) => cluster === undefined || clustersNamedBy(event).includes(cluster))
    .map((event) => keyed(writer, event))
    .filter(({ key }) => isInRange(key, search));
}
