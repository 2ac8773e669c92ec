// Writes controls so that each gets exactly one audit event, whichever process dies between two writes.

import { randomUUID } from 'node:crypto';
import { controlEdits } from '../model/audit/control-entries.ts';
import { auditRecordOf, controlsOf, pauseControl, pendingEventsOf, withAuditRecord } from '../model/audit/controls.ts';
import type { AuditEntry, AuditEvent } from '../model/reporting/report.ts';
import { clusterType } from '../model/resources/cluster.ts';
import { pauseType } from '../model/resources/pause.ts';
import { type Resource, type Stored, toTimestamp } from '../model/resources/resource.ts';
import { sameJson } from '../model/values/digest.ts';
import type { Clock } from '../system/time/clock.ts';
import type { FieldManager, Store } from './contract.ts';

/** The actor of an edit whose author the API server does not record, such as the removal of a field. */
export const unknownActor = 'unknown';

/** The field manager of all that Sluice itself writes to a hub. */
const ownManager = 'sluice';

export interface ControlSender {
  readonly store: Store;
  readonly clock: Clock;
  readonly actor: string;
}

export const eventOf = ({ clock, actor }: Omit<ControlSender, 'store'>, entry: AuditEntry): AuditEvent => ({
  id: randomUUID(),
  time: toTimestamp(clock.now()),
  actor,
  ...entry,
});

/** Copies the events that a resource carries to the audit log. Call it before deleting the resource. */
export async function appendPending({ audit }: Pick<Store, 'audit'>, resource: Resource): Promise<void> {
  for (const event of pendingEventsOf(resource)) await audit.append(event);
}

/** Deletes a resource, without losing the events that it carries. */
export async function deleteWithPending(store: Store, resource: Stored): Promise<void> {
  await appendPending(store, resource);
  await store.delete(resource);
}

/**
 * Returns `after`, ready to replace `before`: it carries the events for the controls that differ. Write it, and then
 * call `appendPending`. Without an `entry`, the events are worked out from the difference.
 */
export async function withControlEvents<Given extends Resource>(
  sender: ControlSender,
  { before, after }: { before?: Stored; after: Given },
  { entry, reason }: { entry?: AuditEntry; reason?: string },
): Promise<Given> {
  if (before) await appendPending(sender.store, before);
  const earlier = before ? await eventsOfOtherTools(sender, before) : [];
  const entries = entry
    ? [entry]
    : controlEdits(before ? controlsOf(before) : {}, after).map((edit) => ({
        ...edit.entry,
        reason: [edit.entry.reason, reason].filter(Boolean).join(' ') || undefined,
      }));
  return withAuditRecord(after, [...earlier, ...entries.map((each) => eventOf(sender, each))]);
}

/** Stores an edit of a resource's controls, and audits it. An edit that changes nothing is neither written nor audited. */
export async function updateControls(sender: ControlSender, before: Stored, after: Stored, entry?: AuditEntry) {
  if (sameJson(before, after)) return;
  const { store } = sender;
  await appendPending(store, await store.update(await withControlEvents(sender, { before, after }, { entry })));
}

/** Returns whether a Pause has been resumed, and only has yet to be deleted. */
export const isResumed = (pause: Resource): boolean =>
  pendingEventsOf(pause).some(({ action }) => action === 'ResumedAll');

/**
 * Deletes a Pause, and audits that. A deleted resource can carry no event, so the event is stored on the Pause first.
 * From then on the resumption is decided, and whoever finds the Pause completes it.
 */
export async function deletePause(sender: ControlSender, pause: Stored, reason?: string): Promise<void> {
  const { store } = sender;
  const entry = { action: 'ResumedAll', object: `pause/${pause.metadata.name}`, reason };
  const resumed = isResumed(pause)
    ? pause
    : await store.update(await withControlEvents(sender, { before: pause, after: pause }, { entry }));
  await deleteWithPending(store, resumed);
}

/**
 * Returns events for the controls that tools such as kubectl have edited since the resource was last audited. Store
 * them by a compare-and-swap on `resource` before appending them, which also fails if the managers read here are newer.
 */
export async function eventsOfOtherTools(
  { store, clock }: Omit<ControlSender, 'actor'>,
  resource: Stored,
): Promise<AuditEvent[]> {
  if (!store.isHub) return [];
  const edits = controlEdits(auditRecordOf(resource)?.controls ?? {}, resource);
  const managers = (edits.length > 0 && (await store.fieldManagersOf?.(resource))) || [];
  return edits.flatMap(({ key, entry }) => {
    const found = managerOf(resource, key, managers);
    // This is the controller's own upkeep, or a control that an older Sluice or a restored log has audited.
    if (found?.manager === ownManager) return [];
    const event = eventOf({ clock, actor: found ? `manager:${found.manager}` : unknownActor }, entry);
    const writtenAt = Date.parse(found?.time ?? '');
    // A manager's time is cut to the second, and could put a recent edit before the events that preceded it.
    return clock.now() - writtenAt > 5000 ? { ...event, time: toTimestamp(writtenAt + 999) } : event;
  });
}

/** Returns the manager that last wrote a control. For a Pause, that is the one that created it. */
function managerOf({ kind }: Resource, key: string, managers: readonly FieldManager[]): FieldManager | undefined {
  const oldestFirst = managers.toSorted((a, b) => (a.time ?? '').localeCompare(b.time ?? ''));
  if (kind === pauseType.kind && key === pauseControl) return oldestFirst[0];
  const owners = oldestFirst.filter(({ fieldsV1 }) => {
    const fields = kind === clusterType.kind ? fieldsV1?.['f:metadata']?.['f:annotations'] : fieldsV1?.['f:spec'];
    return fields?.[`f:${key}`] !== undefined;
  });
  // Sluice may own a part of a field, and its time moves with every write that it makes to any other.
  return owners.findLast(({ manager }) => manager !== ownManager) ?? owners[0];
}
