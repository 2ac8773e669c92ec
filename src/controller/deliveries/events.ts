// What the audit log says when the status of a Delivery changes.
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { statusForEdit } from '../../engine/edits/record.ts';
import type { StatusReporter } from '../../engine/status/reporter.ts';
import type { AuditEntry } from '../../model/reporting/report.ts';
import { baselineRevision, type DeliveryStatus, type PrecheckRecord } from '../../model/resources/delivery.ts';

/** The fields that all the events of one Delivery share. */
type DeliveryRef = { object: string; cluster: string; pass?: string };

/** Returns the events for a Delivery whose status goes from `context.status` to `after`. */
export function deliveryEvents(
  context: DeliveryContext,
  after: DeliveryStatus,
  reporter?: StatusReporter,
): AuditEntry[] {
  const { status: before, cluster, placement } = context;
  const { change, scope } = placement.scopeState;
  const { wanted, work, stage } = after;
  const isInPhase = scope.phases.length > 1 && !work?.edit && wanted?.intent === 'Deliver' && !after.vetting;
  const subject = {
    object: change,
    cluster: cluster.member.name,
    pass: isInPhase ? scope.phases[wanted.pass]?.name : undefined,
  };
  const skipped = after.edits?.find(({ revision, skipped }) => skipped !== statusForEdit(revision, before).skipped);
  const edit = skipped?.revision ?? work?.edit;
  const revision = wanted?.undoes ?? wanted?.revision;
  const ofKind = reporter?.deliveryEvents(before, after) ?? [];
  return [
    ...ofKind.map(({ action, reason }) => ({ action, ...subject, stage, revision, reason })),
    ...progressEvents(subject, statusForEdit(edit, before), statusForEdit(edit, after)),
  ];
}

function progressEvents(subject: DeliveryRef, before: DeliveryStatus, after: DeliveryStatus): AuditEntry[] {
  const { wanted, work, stage, note } = after;
  if (after.skipped !== before.skipped) {
    return [{ action: 'ClusterSkipped', ...subject, stage, revision: after.skipped, reason: after.message }];
  }
  if (after.removal?.verdict === 'Held' && before.removal?.verdict !== 'Held') {
    return [{ action: 'RemovalAwaitingApproval', ...subject, stage, reason: after.message }];
  }
  const vetting = precheckEvent(before.vetting, after.vetting);
  if (vetting) return [{ ...vetting, ...subject, stage }];
  if (!wanted || !work) return [];
  const about = { ...subject, stage, revision: wanted.undoes ?? wanted.revision };
  const [began, ended] = {
    Deliver: ['ClusterStarted', 'ClusterDone'] as const,
    Withdraw: ['ClusterWithdrawing', 'ClusterWithdrawn'] as const,
    Restore: ['ClusterRollingBack', 'ClusterRolledBack'] as const,
  }[wanted.intent];
  if (work.progress === before.work?.progress && work.start === before.work.start) {
    const action = healthActionOf(before, after);
    return action ? [{ action, ...about, reason: note?.message }] : [];
  }
  const action = { Underway: began, Finished: ended, Stalled: 'ClusterStalled', Failed: 'ClusterFailed' }[
    work.progress
  ];
  const baseline = work.edit ? 'what the cluster ran before the edit' : 'what the cluster had before Sluice';
  const destination = wanted.revision === baselineRevision ? baseline : `revision ${wanted.revision}`;
  return [
    { action, ...about, reason: note?.message ?? (wanted.intent === 'Restore' ? `To ${destination}.` : undefined) },
  ];
}

function precheckEvent(before: PrecheckRecord | undefined, after: PrecheckRecord | undefined) {
  if (!after) return undefined;
  const { revision, state, announced, why } = after;
  if (announced && announced.clears !== before?.announced?.clears)
    return { action: 'ClusterAnnounced', revision, reason: announced.why.message };
  if ((state === 'Unfit') === (before?.state === 'Unfit')) return undefined;
  return { action: state === 'Unfit' ? 'ClusterIncompatible' : 'ClusterCompatible', revision, reason: why?.message };
}

/** Returns the action to log for the health or the gates of a cluster whose progress is unchanged. */
function healthActionOf(before: DeliveryStatus, { work, note }: DeliveryStatus): string | undefined {
  if (work?.health === 'Unhealthy' && before.work?.health !== 'Unhealthy') return 'ClusterUnhealthy';
  if (work?.health === 'Healthy' && before.work?.health === 'Unhealthy') return 'ClusterHealthy';
  const isHeldAnew = work?.gating === 'Holding' && note?.reason !== before.note?.reason;
  return isHeldAnew && note?.reason !== 'GatePending' ? note?.reason : undefined;
}
