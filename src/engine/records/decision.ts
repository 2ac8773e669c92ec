// Turns a driver's decision into the Delivery's next status, and says whether its action may be taken.

import { because, type Reason } from '../../model/reporting/reason.ts';
import {
  barrierStateOf,
  baselineRevision,
  type DeliveryStatus,
  type DeliveryWork,
  type Disruption,
  type GateRecord,
  storedBarrierState,
} from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { formatDuration } from '../../model/values/duration.ts';
import { explainObstacle, type Obstacle } from '../clusters/locks.ts';
import type { Drive } from '../delivery/directive.ts';
import { statusForEdit, withEditRecord } from '../edits/record.ts';
import type { Decision, Outcome } from '../kind/decision.ts';
import { keepsFinishedWork } from '../kind/policies.ts';
import { heartbeatOf } from '../rollout/soak.ts';
import { nextDrift } from './drift.ts';
import { withFailedContainers } from './failed-containers.ts';
import { gateRecordsFor, judgeGates } from './gates.ts';
import type { StatusUpdate } from './status.ts';
import type { WorkRules } from './work-rules.ts';

/** A status that is being updated for a decision, with the time and the rules that apply. */
interface DecisionInput {
  readonly status: DeliveryStatus;
  readonly work: DeliveryWork;
  readonly drive: Drive;
  readonly rules: WorkRules;
  readonly now: number;
  /** The results of gates that have just been checked. They replace those in `work`. */
  readonly gates?: readonly GateRecord[];
  /** The other change that is in the way of the decision's action. */
  readonly obstacle?: Obstacle;
}

export function recordDecision(
  before: DeliveryStatus,
  decision: Decision,
  context: Omit<DecisionInput, 'status' | 'work'>,
): StatusUpdate {
  if (!before.work) return { status: before };
  const { safePoint, disruption, soaking, impact, barrier, soak, undoable, kubernetes } = decision;
  const input: DecisionInput = {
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
      kubernetes: kubernetes
        ? { ...kubernetes, from: before.work.kubernetes?.from ?? kubernetes.version }
        : before.work.kubernetes,
      half: barrier && storedBarrierState[barrier],
      soak,
      soaksMs: before.work.soaksMs ?? decision.soaksMs,
      undoable,
    },
    status: {
      ...before,
      lastGood: before.lastGood ?? (decision.hasBaseline ? baselineRevision : undefined),
      checkpoint: decision.checkpoint ?? before.checkpoint,
      units: decision.units ?? before.units,
      drift: nextDrift(before.drift, decision.drift),
    },
  };
  const isMidway = decision.gatedSince !== undefined && decision.outcome !== 'done' && context.drive.gates.length > 0;
  return isMidway ? recordWithGates(input, decision, before) : recordOutcome(input, decision, before);
}

/**
 * Returns the gates' records. With `onFailure: Stall` nothing fails, so a gate that passes again loses its count of
 * failures.
 */
function gatesOf({ drive, work, rules, now }: DecisionInput): GateRecord[] {
  return gateRecordsFor(drive.gates, work.gates, now).map((record) =>
    rules.onFailure === 'Stall' && record.result === 'Passed' ? { ...record, failures: 0 } : record,
  );
}

/** Records a decision whose gates are checked while the work goes on. They can fail the work, or hold its next step. */
function recordWithGates(ungated: DecisionInput, decision: Decision, before: DeliveryStatus): StatusUpdate {
  const gates = gatesOf(ungated);
  const verdict = judgeGates(ungated.drive.gates, gates);
  const gating = verdict.state === 'Failed' ? undefined : verdict.state;
  const input = { ...ungated, work: { ...ungated.work, gates, gating } };
  // An action that fails its gates or is held is not taken, so the intent in its checkpoint must not be stored.
  const checkpoint = decision.outcome === 'act' ? before.checkpoint : input.status.checkpoint;
  const idle = { ...input, status: { ...input.status, checkpoint } };
  if (verdict.state === 'Failed' && input.rules.onFailure !== 'Stall') return recordFailure(idle, verdict.why);
  const mustWait = verdict.state === 'Failed' || (verdict.state === 'Holding' && decision.outcome === 'act');
  const entry = mustWait
    ? recordWaiting(
        { ...idle, work: { ...idle.work, disrupting: undefined } },
        verdict,
        verdict.state === 'Failed' ? 'Stalled' : 'Underway',
      )
    : recordOutcome(input, decision, before);
  return { ...entry, wakeAt: Math.min(entry.wakeAt ?? Infinity, ...gates.map(({ dueAt }) => Date.parse(dueAt))) };
}

function recordOutcome(input: DecisionInput, decision: Decision, before: DeliveryStatus): StatusUpdate {
  switch (decision.outcome) {
    case 'act':
      return recordAction(input, decision, before);
    case 'wait':
      return recordWaiting(input, decision, 'Underway');
    case 'stalled':
      return recordWaiting(input, decision, 'Stalled');
    case 'failed':
      return input.work.progress === 'Finished' && !input.drive.onTrial
        ? recordDone(input, { unhealthy: decision.why })
        : recordFailure(input, decision.why, decision.stays);
    case 'done':
      return recordDone(input, decision);
  }
}

/** Returns how the decision's step disrupts the cluster. Installing what is absent disrupts nothing. */
export const disruptionOf = (decision: Decision): Disruption =>
  decision.outcome === 'act' && decision.creates ? 'None' : (decision.disruption ?? 'None');

function isActionAllowed(drive: Drive, work: DeliveryWork, creates = false): boolean {
  const { act, excludedImpacts, peersBehind, holdsKubernetes } = drive;
  if (act !== 'Never' && !work.safePoint) return true;
  if (holdsKubernetes && work.kubernetes?.isAtStep) return false;
  if (excludedImpacts?.some((impact) => impact === work.impact) || (peersBehind && barrierStateOf(work) === 'Reached'))
    return false;
  return act === 'Freely' || (act === 'OnlyToCreate' && creates);
}

function recordAction(
  input: DecisionInput,
  decision: Decision & { outcome: 'act' },
  before: DeliveryStatus,
): StatusUpdate {
  const { status, work, drive, rules, obstacle } = input;
  const { why: note, creates } = decision;
  const health = work.soaking ? 'Healthy' : 'Unknown';
  const underway: DeliveryWork = { ...work, progress: 'Underway', health, disrupting: undefined };
  const isAllowed = isActionAllowed(drive, work, creates);
  if (isAllowed && !obstacle) {
    const disrupting = work.disrupting || (disruptionOf(decision) !== 'None' ? true : undefined);
    const nodeLock = rules.locksNodes || undefined;
    return { status: { ...status, note, work: { ...underway, safePoint: false, disrupting, nodeLock } }, act: true };
  }
  // Work that has begun on the nodes keeps its slot, or more clusters would be half done than the stage allows.
  if (isAllowed && obstacle?.kind === 'Disruption' && (work.disruption !== 'Workloads' || !work.safePoint)) {
    return { status: { ...status, note: explainObstacle(obstacle), checkpoint: before.checkpoint, work: underway } };
  }
  // The pods that an earlier target has restarted may still be starting, so that work keeps its slot too.
  if (isAllowed && obstacle?.kind === 'Disruption' && work.disrupting && work.slot) {
    const waiting = { ...underway, disrupting: true };
    return { status: { ...status, note: explainObstacle(obstacle), checkpoint: before.checkpoint, work: waiting } };
  }
  // A finished revision that needs rendering again takes a slot and a window, like any other work.
  const refresh = work.refresh ?? (work.progress === 'Finished' ? 'Due' : undefined);
  const held = {
    ...underway,
    slot: drive.act === 'UntilSafePointThenGiveWay',
    exempt: undefined,
    end: undefined,
    refresh,
    // Work that lacks the node lock has begun nothing, and must wait rather than take a slot again and again.
    safePoint: work.safePoint || obstacle?.kind === 'NodeLock',
  };
  // The checkpoint of a declined action records an intent that will not be carried out.
  return { status: { ...status, note, checkpoint: before.checkpoint, work: held } };
}

function recordWaiting(
  { status, work }: DecisionInput,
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

function recordFailure(
  { status, work, drive, rules, now }: DecisionInput,
  note: Reason,
  stays?: boolean,
): StatusUpdate {
  const blamed = statusForEdit(drive.blamedEdit, status);
  const { revision, attempt, intent } = blamed.wanted ?? drive.target;
  // Going back a revision would undo neither drift nor an Immediate Secret, so that failure is left for its fix.
  const refresh = work.refresh && !drive.onTrial ? 'Failed' : undefined;
  const failure = intent === 'Restore' || refresh ? blamed.failure : { ...note, revision, attempt, stays };
  const edit = drive.blamedEdit;
  const end = work.progress === 'Failed' ? work.end : toTimestamp(now);
  // The slot is kept for the rollback that may follow.
  const slot = work.slot && !refresh;
  const isCleanedUp = keepsFinishedWork(rules) && !work.undoable && work.disruption !== 'Nodes';
  const nodeLock = isCleanedUp ? undefined : work.nodeLock;
  return {
    status: {
      ...(edit === undefined ? { ...status, failure } : withEditRecord(status, { revision: edit, failure })),
      note,
      work: { ...work, progress: 'Failed', health: 'Unhealthy', safePoint: true, refresh, edit, end, slot, nodeLock },
    },
  };
}

/** Periods of ill health that are closer together than this add up, so that a crash loop cannot get through a soak. */
const lapseMemoryMs = 10 * 60_000;

/**
 * Updates the time that the cluster has been unhealthy. As in a soak, a gap in observation that is too long adds
 * nothing, since the cluster may have been healthy meanwhile.
 */
function lapseAt({ work: { lapse }, rules, now }: DecisionInput, isUnhealthy: boolean): DeliveryWork['lapse'] {
  const last = toTimestamp(now);
  if (lapse?.since) {
    const gap = now - Date.parse(lapse.last);
    const isSeen = gap <= rules.maxObservationGapMs;
    if (isUnhealthy && isSeen) return gap < heartbeatOf(rules.maxObservationGapMs) ? lapse : { ...lapse, last };
    const totalMs = lapse.totalMs + (isSeen ? now : Date.parse(lapse.last)) - Date.parse(lapse.since);
    return { totalMs, since: isUnhealthy ? last : undefined, last };
  }
  if (!isUnhealthy) return lapse;
  const isRecent = lapse !== undefined && now - Date.parse(lapse.last) < lapseMemoryMs;
  return { totalMs: isRecent ? lapse.totalMs : 0, since: last, last };
}

function recordDone(
  input: DecisionInput,
  {
    unhealthy,
    drifted,
    unproven,
    remark,
    finalizeBlocker,
    digest,
    wakeAt,
  }: Omit<Outcome<unknown> & { outcome: 'done' }, 'outcome'> & Pick<Decision, 'wakeAt'>,
): StatusUpdate {
  const { drive, rules, now } = input;
  const lapse = drive.onTrial ? lapseAt(input, unhealthy !== undefined) : undefined;
  const failsAt = lapse?.since ? Date.parse(lapse.since) + rules.maxLapseMs - lapse.totalMs : Infinity;
  if (unhealthy && failsAt <= now) {
    const message = `The cluster was unhealthy for a total of ${formatDuration(rules.maxLapseMs)} before its stage passed: ${unhealthy.message}`;
    return recordFailure(input, because('TurnedUnhealthy', message));
  }
  const gates = drive.gates.length > 0 ? gatesOf(input) : undefined;
  const verdict = gates && judgeGates(drive.gates, gates);
  if (verdict?.state === 'Failed' && rules.onFailure !== 'Stall') return recordFailure(input, verdict.why);
  const gating = verdict?.state === 'Failed' ? 'Holding' : verdict?.state;
  const entry = recordFinished(
    input,
    {
      health: unhealthy ? 'Unhealthy' : 'Healthy',
      drifted,
      unproven,
      lapse,
      gates,
      gating,
      objects: finalizeBlocker && true,
      digest,
    },
    unhealthy ?? verdict?.why ?? finalizeBlocker ?? remark,
    failsAt,
  );
  return wakeAt === undefined ? entry : { ...entry, wakeAt: Math.min(wakeAt, entry.wakeAt ?? Infinity) };
}

function recordFinished(
  { status, work, drive, rules, now }: DecisionInput,
  results: Pick<DeliveryWork, 'health' | 'drifted' | 'unproven' | 'lapse' | 'gates' | 'gating' | 'objects' | 'digest'>,
  note: Reason | undefined,
  failsAt: number,
): StatusUpdate {
  const end = (work.progress === 'Finished' && work.end) || toTimestamp(now);
  const applied = drive.target.pass === rules.lastPhase ? drive.target.revision : status.applied;
  const checks = (results.gates ?? []).map(({ dueAt }) => Date.parse(dueAt));
  const hasRecovered = results.health === 'Healthy' && results.gating !== 'Holding';
  return {
    status: {
      ...(hasRecovered ? withFailedContainers(status, []) : status),
      applied,
      note,
      work: {
        progress: 'Finished',
        start: work.start,
        end,
        edit: work.edit,
        soaksMs: work.soaksMs,
        slot: false,
        safePoint: true,
        ...results,
      },
    },
    wakeAt: drive.onTrial ? Math.min(failsAt, ...checks, now + heartbeatOf(rules.maxObservationGapMs)) : undefined,
  };
}
