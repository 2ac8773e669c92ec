// A Delivery has one `work`, and a record for each edit. These functions read and write those records.
import {
  baselineRevision,
  type DeliveryStatus,
  type DeliveryTarget,
  type EditRecord,
} from '../../model/resources/delivery.ts';
import type { Placement } from '../state/scope-state.ts';

/** The status as the rollout of one edit sees it. Without `edit`, it is the status itself. */
export function statusForEdit(edit: number | undefined, status: DeliveryStatus): DeliveryStatus {
  if (edit === undefined) return status;
  const { wanted, failure, skipped } = status.edits?.find(({ revision }) => revision === edit) ?? {};
  const own = status.work?.edit === edit ? status : withWorkFinished(status);
  return { ...own, wanted, failure, skipped, lastGood: baselineRevision };
}

/** For the rollouts that the present work is not for, that work is not their progress. */
export function withWorkFinished(status: DeliveryStatus): DeliveryStatus {
  const { work } = status;
  if (!work || work.progress === 'Finished') return status;
  const note = work.health === 'Unhealthy' ? status.note : undefined;
  return { ...status, note, work: { ...work, progress: 'Finished' } };
}

export function withEditRecord(status: DeliveryStatus, record: EditRecord): DeliveryStatus {
  const { edits = [] } = status;
  const before = edits.find(({ revision }) => revision === record.revision);
  const all = [...edits.filter((each) => each !== before), { ...before, ...record }];
  return { ...status, edits: all.sort((a, b) => a.revision - b.revision) };
}

/** A cluster that turns to other work loses an edit that has failed on it, or that it has not finished. */
function afterLeaving(record: EditRecord, { work }: DeliveryStatus): EditRecord {
  const { revision, wanted, failure } = record;
  if (wanted?.intent !== 'Deliver') return record;
  if (failure)
    return { ...record, wanted: { ...wanted, revision: baselineRevision, intent: 'Restore', undoes: revision } };
  const isUnfinished = work?.edit === revision && work.progress !== 'Finished' && !work.refresh;
  return isUnfinished ? { ...record, wanted: undefined } : record;
}

/**
 * The records of a cluster that is being admitted to `target`. It gains the edits that its stage has passed, so
 * that a new or late cluster never starts on an outdated credential.
 */
export function editsOnAdmission(
  status: DeliveryStatus,
  { target, edit }: { target: DeliveryTarget; edit?: number },
  { scopeState, stage }: Placement,
): EditRecord[] | undefined {
  if (target.intent === 'Withdraw') return undefined;
  const contentRevision = (edit === undefined ? target : status.wanted)?.revision ?? 0;
  const isUndoing = edit !== undefined && target.intent === 'Restore';
  const records = scopeState.edits.flatMap(({ edit: rollout, history }): EditRecord[] => {
    const revision = rollout?.spec.revision ?? 0;
    const before = status.edits?.find((each) => each.revision === revision);
    if (revision === edit)
      return [{ ...before, revision, wanted: target, failure: isUndoing ? before?.failure : undefined }];
    const kept = before && afterLeaving(before, status);
    const isDue = !kept?.wanted && !isUndoing && revision > contentRevision && history.passed(stage) !== undefined;
    return isDue
      ? [{ ...kept, revision, wanted: { revision, pass: 0, intent: 'Deliver', attempt: 0 } }]
      : [kept ?? []].flat();
  });
  return records.length > 0 ? records : undefined;
}
