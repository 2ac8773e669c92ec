import { because, type Reason } from '../../model/reporting/reason.ts';
import {
  baselineRevision,
  type DeliveryStatus,
  type Disruption,
  type GateRecord,
  type Work,
} from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { formatDuration } from '../../model/values/duration.ts';
import { explainObstacle, type Obstacle } from '../clusters/locks.ts';
import type { Drive } from '../delivery/directive.ts';
import { statusForEdit, withEditRecord } from '../edits/record.ts';
import type { Decision, Outcome } from '../kind/decision.ts';
import type { Scope } from '../kind/scope.ts';
import { heartbeatOf } from '../rollout/soak.ts';
import { gateRecordsFor, judgeGates } from './gates.ts';
import type { StatusUpdate } from './status.ts';

/** A status in the middle of being driven, with the time and the rules that apply. */
interface Driven {
  readonly status: DeliveryStatus;
  readonly work: Work;
  readonly drive: Drive;
  readonly scope: Scope;
  readonly now: number;
  /** Newer than those in `work`, if checks have just been made. */
  readonly gates?: readonly GateRecord[];
  /** What stands in the way of the decision's action. */
  readonly obstacle?: Obstacle;
}

export function recordDecision(
  before: DeliveryStatus,
  decision: Decision,
  context: Omit<Driven, 'status' | 'work'>,
): StatusUpdate {
  if (!before.work) return { status: before };
  const { safePoint, disruption, soaking, impact, half, soak, undoable } = decision;
  const driven: Driven = {
    ...context,
    work: {
      ...before.work,
      gates: context.gates ? [...context.gates] : before.work.gates,
      safePoint,
      disruption,
      disrupting: (disruption === before.work.disruption && before.work.disrupting) || undefined,
      restartsApiServer: decision.restartsApiServer,
      soaking,
      impact,
      half,
      soak,
      undoable,
    },
    status: {
      ...before,
      lastGood: before.lastGood ?? (decision.hasBaseline ? baselineRevision : undefined),
      checkpoint: decision.checkpoint ?? before.checkpoint,
      units: decision.units ?? before.units,
    },
  };
  const isMidway = decision.gatedSince !== undefined && decision.outcome !== 'done' && context.drive.gates.length > 0;
  return isMidway ? gatedMidway(driven, decision, before) : following(driven, decision, before);
}

/** Where nothing fails, a gate that passes again is forgiven. */
function gatesOf({ drive, work, scope, now }: Driven): GateRecord[] {
  return gateRecordsFor(drive.gates, work.gates, now).map((record) =>
    scope.onFailure === 'Stall' && record.result === 'Passed' ? { ...record, failures: 0 } : record,
  );
}

/** Gates that are checked while the work goes on fail it, or keep it from its next step. */
function gatedMidway(ungated: Driven, decision: Decision, before: DeliveryStatus): StatusUpdate {
  const gates = gatesOf(ungated);
  const verdict = judgeGates(ungated.drive.gates, gates);
  const gating = verdict.state === 'Failed' ? undefined : verdict.state;
  const driven = { ...ungated, work: { ...ungated.work, gates, gating } };
  // Neither a failure nor a hold carries out the intent in an action's checkpoint.
  const checkpoint = decision.outcome === 'act' ? before.checkpoint : driven.status.checkpoint;
  const idle = { ...driven, status: { ...driven.status, checkpoint } };
  if (verdict.state === 'Failed' && driven.scope.onFailure !== 'Stall') return failed(idle, verdict.why);
  const mustWait = verdict.state === 'Failed' || (verdict.state === 'Holding' && decision.outcome === 'act');
  const entry = mustWait
    ? waiting(
        { ...idle, work: { ...idle.work, disrupting: undefined } },
        verdict,
        verdict.state === 'Failed' ? 'Stalled' : 'Underway',
      )
    : following(driven, decision, before);
  return { ...entry, wakeAt: Math.min(entry.wakeAt ?? Infinity, ...gates.map(({ dueAt }) => Date.parse(dueAt))) };
}

function following(driven: Driven, decision: Decision, before: DeliveryStatus): StatusUpdate {
  switch (decision.outcome) {
    case 'act':
      return acting(driven, decision, before);
    case 'wait':
      return waiting(driven, decision, 'Underway');
    case 'stalled':
      return waiting(driven, decision, 'Stalled');
    case 'failed':
      return driven.work.progress === 'Finished' && !driven.drive.onTrial
        ? done(driven, { unhealthy: decision.why })
        : failed(driven, decision.why, decision.stays);
    case 'done':
      return done(driven, decision);
  }
}

/** Installing what is absent disrupts nothing. */
export const disruptionOf = (decision: Decision): Disruption =>
  decision.outcome === 'act' && decision.creates ? 'None' : (decision.disruption ?? 'None');

function permits({ act, excluded, peersBehind }: Drive, work: Work, creates = false): boolean {
  if (act !== 'Never' && !work.safePoint) return true;
  if (excluded?.some((impact) => impact === work.impact) || (peersBehind && work.half === 'Between')) return false;
  return act === 'Freely' || (act === 'OnlyToCreate' && creates);
}

function acting(driven: Driven, decision: Decision & { outcome: 'act' }, before: DeliveryStatus): StatusUpdate {
  const { status, work, drive, scope, obstacle } = driven;
  const { why: note, creates } = decision;
  const health = work.soaking ? 'Healthy' : 'Unknown';
  const underway: Work = { ...work, progress: 'Underway', health, disrupting: undefined };
  const isAllowed = permits(drive, work, creates);
  if (isAllowed && !obstacle) {
    const disrupting = work.disrupting || (disruptionOf(decision) !== 'None' ? true : undefined);
    const nodeLock = scope.locksNodes || undefined;
    return { status: { ...status, note, work: { ...underway, safePoint: false, disrupting, nodeLock } }, act: true };
  }
  // Work that has begun on the nodes keeps its slot, or more clusters would be half done than the stage allows.
  if (isAllowed && obstacle?.kind === 'Disruption' && (work.disruption !== 'Workloads' || !work.safePoint)) {
    return { status: { ...status, note: explainObstacle(obstacle), checkpoint: before.checkpoint, work: underway } };
  }
  // A finished revision that needs rendering again takes a slot and a window, like any other work.
  const refresh = work.refresh ?? (work.progress === 'Finished' ? 'Due' : undefined);
  const held = {
    ...underway,
    slot: drive.act === 'UntilSafePointThenGiveWay',
    exempt: undefined,
    end: undefined,
    refresh,
    // Without the node lock it has begun nothing, and must wait rather than take a slot again and again.
    safePoint: work.safePoint || obstacle?.kind === 'NodeLock',
  };
  // The checkpoint of a declined action records an intent that will not be carried out.
  return { status: { ...status, note, checkpoint: before.checkpoint, work: held } };
}

function waiting(
  { status, work }: Driven,
  { why: note, wakeAt }: { why: Reason; wakeAt?: number },
  progress: 'Underway' | 'Stalled',
): StatusUpdate {
  const hasEnded = work.progress === 'Finished' || work.progress === 'Failed';
  const health = work.soaking && progress === 'Underway' ? 'Healthy' : 'Unknown';
  return {
    status: {
      ...status,
      note,
      work: {
        ...work,
        progress: hasEnded ? work.progress : progress,
        health,
        disrupting: progress === 'Underway' ? work.disrupting : undefined,
      },
    },
    wakeAt: wakeAt ?? (note.until ? Date.parse(note.until) : undefined),
  };
}

function failed({ status, work, drive, scope, now }: Driven, note: Reason, stays?: boolean): StatusUpdate {
  const blamed = statusForEdit(drive.blames, status);
  const { revision, attempt, intent } = blamed.wanted ?? drive.target;
  // Going back a revision would undo neither drift nor an Immediate Secret, so that failure is left for its fix.
  const refresh = work.refresh && !drive.onTrial ? 'Failed' : undefined;
  const failure = intent === 'Restore' || refresh ? blamed.failure : { ...note, revision, attempt, stays };
  const edit = drive.blames;
  const end = work.progress === 'Failed' ? work.end : toTimestamp(now);
  // The slot is kept for the rollback that may follow.
  const slot = work.slot && !refresh;
  const isCleanedUp = scope.permanent && !work.undoable && work.disruption !== 'Nodes';
  const nodeLock = isCleanedUp ? undefined : work.nodeLock;
  return {
    status: {
      ...(edit === undefined ? { ...status, failure } : withEditRecord(status, { revision: edit, failure })),
      note,
      work: { ...work, progress: 'Failed', health: 'Unhealthy', safePoint: true, refresh, edit, end, slot, nodeLock },
    },
  };
}

/** Lapses closer together than this add up, so that a crash loop cannot soak its way through. */
const lapseMemoryMs = 10 * 60_000;

/** As in a soak, a gap in observation that is too long adds nothing: the cluster may have been healthy meanwhile. */
function lapseAt({ work: { lapse }, scope, now }: Driven, isUnhealthy: boolean): Work['lapse'] {
  const last = toTimestamp(now);
  if (lapse?.since) {
    const gap = now - Date.parse(lapse.last);
    const isSeen = gap <= scope.maxObservationGapMs;
    if (isUnhealthy && isSeen) return gap < heartbeatOf(scope.maxObservationGapMs) ? lapse : { ...lapse, last };
    const totalMs = lapse.totalMs + (isSeen ? now : Date.parse(lapse.last)) - Date.parse(lapse.since);
    return { totalMs, since: isUnhealthy ? last : undefined, last };
  }
  if (!isUnhealthy) return lapse;
  const isRecent = lapse !== undefined && now - Date.parse(lapse.last) < lapseMemoryMs;
  return { totalMs: isRecent ? lapse.totalMs : 0, since: last, last };
}

function done(
  driven: Driven,
  {
    unhealthy,
    drifted,
    unproven,
    remark,
    objection,
    wakeAt,
  }: Omit<Outcome<unknown> & { outcome: 'done' }, 'outcome'> & Pick<Decision, 'wakeAt'>,
): StatusUpdate {
  const { drive, scope, now } = driven;
  const lapse = drive.onTrial ? lapseAt(driven, unhealthy !== undefined) : undefined;
  const failsAt = lapse?.since ? Date.parse(lapse.since) + scope.maxLapseMs - lapse.totalMs : Infinity;
  if (unhealthy && failsAt <= now) {
    const message = `It was unhealthy for ${formatDuration(scope.maxLapseMs)} before its stage passed: ${unhealthy.message}`;
    return failed(driven, because('TurnedUnhealthy', message));
  }
  const gates = drive.gates.length > 0 ? gatesOf(driven) : undefined;
  const verdict = gates && judgeGates(drive.gates, gates);
  if (verdict?.state === 'Failed' && scope.onFailure !== 'Stall') return failed(driven, verdict.why);
  const gating = verdict?.state === 'Failed' ? 'Holding' : verdict?.state;
  const entry = finished(
    driven,
    {
      health: unhealthy ? 'Unhealthy' : 'Healthy',
      drifted,
      unproven,
      lapse,
      gates,
      gating,
      objects: objection && true,
    },
    unhealthy ?? verdict?.why ?? objection ?? remark,
    failsAt,
  );
  return wakeAt === undefined ? entry : { ...entry, wakeAt: Math.min(wakeAt, entry.wakeAt ?? Infinity) };
}

function finished(
  { status, work, drive, scope, now }: Driven,
  judged: Pick<Work, 'health' | 'drifted' | 'unproven' | 'lapse' | 'gates' | 'gating' | 'objects'>,
  note: Reason | undefined,
  failsAt: number,
): StatusUpdate {
  const end = (work.progress === 'Finished' && work.end) || toTimestamp(now);
  const applied = drive.target.pass === scope.phases.length - 1 ? drive.target.revision : status.applied;
  const checks = (judged.gates ?? []).map(({ dueAt }) => Date.parse(dueAt));
  return {
    status: {
      ...status,
      applied,
      note,
      work: { progress: 'Finished', start: work.start, end, edit: work.edit, slot: false, safePoint: true, ...judged },
    },
    wakeAt: drive.onTrial ? Math.min(failsAt, ...checks, now + heartbeatOf(scope.maxObservationGapMs)) : undefined,
  };
}
