import {
  baselineRevision,
  type DeliveryStatus,
  type DeliveryTarget,
  type EditRecord,
} from '../../model/resources/delivery.ts';
import type { Placement } from '../state/scope-state.ts';
import { editsNeededFor, isAdmitting } from './holds.ts';

/** Returns an edit's record once the cluster turns to other work. It loses an edit that has failed or is unfinished. */
function afterLeaving(record: EditRecord, { work }: DeliveryStatus): EditRecord {
  const { revision, wanted, failure } = record;
  if (wanted?.intent !== 'Deliver') return record;
  if (failure)
    return { ...record, wanted: { ...wanted, revision: baselineRevision, intent: 'Restore', undoes: revision } };
  const isUnfinished = work?.edit === revision && work.progress !== 'Finished' && !work.refresh;
  return isUnfinished ? { ...record, wanted: undefined } : record;
}

/**
 * Returns the edit records of a cluster that is being admitted to `target`. The cluster gains the edits that its stage
 * has passed, so that a new or late cluster never starts on an outdated credential. It also gains those that its
 * revision needs and that have reached its stage.
 */
export function editsOnAdmission(
  status: DeliveryStatus,
  { target, edit }: { target: DeliveryTarget; edit?: number },
  placement: Placement,
): EditRecord[] | undefined {
  const { scopeState, stage } = placement;
  if (target.intent === 'Withdraw') return undefined;
  const contentRevision = (edit === undefined ? target : status.wanted)?.revision ?? 0;
  const isUndoing = edit !== undefined && target.intent === 'Restore';
  const needed = edit === undefined ? editsNeededFor(placement, target).filter((each) => isAdmitting(each, stage)) : [];
  const records = scopeState.edits.flatMap((each): EditRecord[] => {
    const revision = each.edit?.spec.revision ?? 0;
    const before = status.edits?.find((record) => record.revision === revision);
    if (revision === edit)
      return [{ ...before, revision, wanted: target, failure: isUndoing ? before?.failure : undefined }];
    const kept = before && afterLeaving(before, status);
    const isOffered = each.history.passed(stage) !== undefined || needed.includes(each);
    const isDue = !kept?.wanted && !isUndoing && revision > contentRevision && isOffered;
    return isDue
      ? [{ ...kept, revision, wanted: { revision, pass: 0, intent: 'Deliver', attempt: 0 } }]
      : [kept ?? []].flat();
  });
  return records.length > 0 ? records : undefined;
}
