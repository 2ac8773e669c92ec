// No transaction covers a control and its audit event. So the event is first stored in an annotation of the resource,
// by the write that stores the control, and is copied to the audit log from there.

import { z } from 'zod';
import { type AuditEvent, auditEvent } from '../reporting/report.ts';
import { clusterType } from '../resources/cluster.ts';
import { deliveryType } from '../resources/delivery.ts';
import { auditAnnotation } from '../resources/metadata.ts';
import { pauseType } from '../resources/pause.ts';
import type { Resource, ResourceType } from '../resources/resource.ts';
import { rolloutControlFields, rolloutType } from '../resources/rollout.ts';
import { isSwitch, setByCommandAnnotation } from '../resources/switches.ts';
import { sameJson } from '../values/digest.ts';
import { unlessEmpty } from '../values/maps.ts';
import type { Mapping } from '../values/merge.ts';

/** The kinds that hold controls. */
export const controlledTypes: readonly ResourceType[] = [rolloutType, deliveryType, clusterType, pauseType];

const auditRecord = z.object({
  /** The controls that have been audited. Any difference from the resource is a control that came by another way. */
  controls: z.record(z.string(), z.unknown()),
  /** The events that may not be in the audit log yet. Each has an id, so copying one again does no harm. */
  pending: z.array(auditEvent).optional(),
});
export type AuditRecord = z.infer<typeof auditRecord>;

/** The one control of a Pause is that it exists. */
export const pauseControl = 'exists';

const deliveryData = ['change', 'cluster', 'labels', 'labelEdits'];

const isClusterControl = (key: string): boolean =>
  key !== setByCommandAnnotation && (isSwitch(key) || /^[^/]+\.sluice\.dev\//.test(key));

const pick = (fields: unknown, isControl: (key: string) => boolean): Mapping =>
  Object.fromEntries(Object.entries(Object(fields)).filter(([key, value]) => isControl(key) && value !== undefined));

/** Returns the controls that a resource has, by the name of the field or the annotation. */
export function controlsOf({ kind, metadata, spec }: Resource): Mapping {
  if (kind === rolloutType.kind) return pick(spec, (field) => rolloutControlFields.includes(field));
  if (kind === deliveryType.kind) return pick(spec, (field) => !deliveryData.includes(field));
  if (kind === clusterType.kind) return pick(metadata.annotations, isClusterControl);
  return kind === pauseType.kind ? { [pauseControl]: true } : {};
}

/** Returns the resource's record. An annotation that someone has damaged counts as none. */
export function auditRecordOf({ metadata }: Resource): AuditRecord | undefined {
  const text = metadata.annotations?.[auditAnnotation];
  if (text === undefined) return undefined;
  try {
    return auditRecord.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Returns whether another tool has edited the resource's controls since they were last audited. */
export const hasUnauditedControls = (resource: Resource): boolean =>
  !sameJson(controlsOf(resource), auditRecordOf(resource)?.controls ?? {});

export const pendingEventsOf = (resource: Resource): AuditEvent[] => auditRecordOf(resource)?.pending ?? [];

/** Marks all the resource's controls as audited, once `pending` is in the audit log. */
export function withAuditRecord<Given extends Resource>(resource: Given, pending: readonly AuditEvent[]): Given {
  const controls = controlsOf(resource);
  const { [auditAnnotation]: _, ...annotations } = resource.metadata.annotations ?? {};
  if (Object.keys(controls).length + pending.length > 0)
    annotations[auditAnnotation] = JSON.stringify({ controls, pending: unlessEmpty(pending) });
  const metadata = { ...resource.metadata, annotations: unlessEmpty(annotations) };
  return { ...resource, metadata };
}
