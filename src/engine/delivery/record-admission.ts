import type { DeliveryStatus, DeliveryTarget } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import { locksHeldBy } from '../clusters/locks.ts';
import { editsOnAdmission } from '../edits/admission.ts';
import { statusForEdit } from '../edits/record.ts';
import { nextLastGood } from '../rollback/last-good.ts';
import { nextPassed } from '../rollout/unchanged.ts';
import type { Placement } from '../state/scope-state.ts';
import type { Admit } from './directive.ts';

/**
 * Returns the status of a cluster that is admitted to a target. It is stored before anything is done toward that
 * target.
 */
export function recordAdmission(
  status: DeliveryStatus,
  admit: Admit,
  placement: Placement,
  now: number,
): DeliveryStatus {
  const { target, exempt, returnsNow, edit } = admit;
  const { work } = status;
  if (work && sameJson(statusForEdit(edit, status).wanted, target)) return { ...status, work: { ...work, slot: true } };
  return {
    ...(edit === undefined ? withTarget(target, status, placement) : status),
    edits: editsOnAdmission(status, admit, placement),
    passed: nextPassed(status, placement),
    note: undefined,
    failedContainers: target.intent === 'Restore' ? status.failedContainers : undefined,
    work: {
      progress: 'Underway',
      start: toTimestamp(now),
      slot: true,
      exempt,
      returnsNow,
      edit,
      safePoint: true,
      health: 'Unknown',
      nodeLock: work?.nodeLock,
      undoable: work?.undoable,
      // A disruption that the previous target began, such as a pool's rolling upgrade, goes on and keeps its lock.
      ...(locksHeldBy(work)?.disruption && { disruption: work?.disruption, disrupting: true }),
    },
  };
}

function withTarget(target: DeliveryTarget, status: DeliveryStatus, placement: Placement): DeliveryStatus {
  const isRestore = target.intent === 'Restore';
  const keepsLastGood = isRestore || target.revision === status.wanted?.revision;
  return {
    ...status,
    vetting: undefined,
    wanted: target,
    lastGood: keepsLastGood ? status.lastGood : nextLastGood(status, placement),
    failure: isRestore ? status.failure : undefined,
  };
}
