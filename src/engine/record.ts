import { baselineRevision, type DeliveryStatus, type Target, type Work } from '../model/delivery.ts';
import { sameJson } from '../model/digest.ts';
import { formatDuration } from '../model/duration.ts';
import { because, type Reason } from '../model/reason.ts';
import { toTimestamp } from '../model/resource.ts';
import type { Decision } from './decision.ts';
import type { Directive, Drive } from './direct.ts';
import type { Scope } from './layout.ts';
import { heartbeatOf } from './soak.ts';
import type { Place } from './track.ts';

/** A Delivery's next status, and what follows once it has been stored. */
export interface Entry {
  status: DeliveryStatus;
  /** The driver's action may be taken. */
  act?: boolean;
  wakeAt?: number;
}

export function recordAdmission(status: DeliveryStatus, target: Target, place: Place, now: number): DeliveryStatus {
  const { wanted, work } = status;
  if (work && sameJson(wanted, target)) return { ...status, work: { ...work, slot: true } };
  const isRestore = target.intent === 'Restore';
  return {
    ...status,
    wanted: target,
    lastGood: isRestore || target.revision === wanted?.revision ? status.lastGood : lastGoodOnLeaving(status, place),
    failure: isRestore ? status.failure : undefined,
    note: undefined,
    work: { progress: 'Underway', start: toTimestamp(now), slot: true, safePoint: true, health: 'Unknown' },
  };
}

/** The revision being left is good if it passed the stage, or is healthy here and has not failed elsewhere. */
function lastGoodOnLeaving({ wanted, work, applied, lastGood, failure }: DeliveryStatus, { track, stage }: Place) {
  if (!wanted || applied !== wanted.revision || failure?.revision === applied) return lastGood;
  if (wanted.intent === 'Withdraw') return undefined;
  const rollout = track.ledger.rollout(applied);
  if (wanted.intent === 'Restore' || !rollout) return applied;
  if (track.ledger.revocationOf(applied)) return lastGood;
  const isSound = work?.health === 'Healthy' && (!rollout.status?.halt || lastGood === undefined);
  return isSound || track.ledger.hasPassed(rollout, stage) ? applied : lastGood;
}

export function recordRest(status: DeliveryStatus, directive: Directive & { do: 'rest' }, now: number): Entry {
  const { skip, notice } = directive;
  const work = status.work && { ...status.work, slot: false };
  const isUnavailable = ['Unreachable', 'Paused', 'Skipped'].includes(notice.state);
  const unavailableSince = isUnavailable ? (status.unavailableSince ?? toTimestamp(now)) : undefined;
  const resting = { ...status, work, unavailableSince };
  const skipAt = skipTime(resting, directive);
  if (!skip || skipAt === undefined) return { status: resting };
  return skipAt <= now ? { status: { ...resting, skipped: skip.revision } } : { status: resting, wakeAt: skipAt };
}

/** The time runs from when the stage opened or the cluster went away, whichever was later. */
export function skipTime(
  { unavailableSince }: DeliveryStatus,
  { skip }: Directive & { do: 'rest' },
): number | undefined {
  return skip && unavailableSince ? Math.max(skip.from, Date.parse(unavailableSince)) + skip.afterMs : undefined;
}

export function recordPreview(status: DeliveryStatus, decision: Decision): DeliveryStatus {
  const work = status.work && { ...status.work, slot: false };
  const finding = decision.outcome === 'done' ? 'Nothing would change.' : `Next step: ${decision.why.message}`;
  return { ...status, work, units: decision.units, note: because('ObserveOnly', `Observing only. ${finding}`) };
}

/** The driver could not look or act. That says nothing of the revision, but no data is not healthy. */
export function recordTrouble(status: DeliveryStatus, note: Reason, { stalls }: { stalls: boolean }): DeliveryStatus {
  const { work } = status;
  const progress = stalls && work?.progress === 'Underway' ? 'Stalled' : work?.progress;
  return { ...status, note, work: work && progress && { ...work, progress, health: 'Unknown' } };
}

/** A status in the middle of being driven, with the time and the rules that apply. */
interface Driven {
  readonly status: DeliveryStatus;
  readonly work: Work;
  readonly drive: Drive;
  readonly scope: Scope;
  readonly now: number;
}

export function recordDecision(
  before: DeliveryStatus,
  decision: Decision,
  context: Omit<Driven, 'status' | 'work'>,
): Entry {
  if (!before.work) return { status: before };
  const { safePoint, disruption, soaking } = decision;
  const driven: Driven = {
    ...context,
    work: { ...before.work, safePoint, disruption, soaking },
    status: {
      ...before,
      lastGood: before.lastGood ?? (decision.hasBaseline ? baselineRevision : undefined),
      checkpoint: decision.checkpoint ?? before.checkpoint,
      units: decision.units ?? before.units,
    },
  };
  switch (decision.outcome) {
    case 'act':
      return acting(driven, decision.why, before);
    case 'wait':
      return waiting(driven, decision.why, 'Underway');
    case 'stalled':
      return waiting(driven, decision.why, 'Stalled');
    case 'failed':
      return driven.work.progress === 'Finished' && !context.drive.onTrial
        ? done(driven, decision.why)
        : failed(driven, decision.why);
    case 'done':
      return done(driven, decision.unhealthy);
  }
}

function acting({ status, work, drive }: Driven, note: Reason, before: DeliveryStatus): Entry {
  const underway: Work = { ...work, progress: 'Underway', health: work.soaking ? 'Healthy' : 'Unknown' };
  if (drive.act === 'Freely' || (drive.act !== 'Never' && !work.safePoint)) {
    return { status: { ...status, note, work: { ...underway, safePoint: false } }, act: true };
  }
  // The checkpoint of a declined action records an intent that will not be carried out.
  const declined = { ...status, note, checkpoint: before.checkpoint };
  if (drive.act !== 'Never') {
    return { status: { ...declined, work: { ...underway, slot: drive.act === 'UntilSafePointThenGiveWay' } } };
  }
  // A finished revision needs rendering again. That takes a slot like any other work.
  return {
    status: { ...declined, work: { ...underway, slot: false, end: undefined, refresh: work.refresh ?? 'Due' } },
  };
}

function waiting({ status, work }: Driven, note: Reason, progress: 'Underway' | 'Stalled'): Entry {
  const hasEnded = work.progress === 'Finished' || work.progress === 'Failed';
  const health = work.soaking && progress === 'Underway' ? 'Healthy' : 'Unknown';
  return {
    status: { ...status, note, work: { ...work, progress: hasEnded ? work.progress : progress, health } },
    wakeAt: note.until ? Date.parse(note.until) : undefined,
  };
}

function failed({ status, work, drive, now }: Driven, note: Reason): Entry {
  const { revision, attempt, intent } = drive.target;
  // Going back a revision would not undo a changed secret or label, so that failure is left for its fix.
  const refresh = work.refresh && !drive.onTrial ? 'Failed' : undefined;
  const failure = intent === 'Restore' || refresh ? status.failure : { ...note, revision, attempt };
  const end = work.progress === 'Failed' ? work.end : toTimestamp(now);
  // The slot is kept for the rollback that may follow.
  const slot = work.slot && !refresh;
  return {
    status: {
      ...status,
      note,
      failure,
      work: { ...work, progress: 'Failed', health: 'Unhealthy', safePoint: true, refresh, end, slot },
    },
  };
}

/** Lapses closer together than this add up, so that a crash loop cannot soak its way through. */
const lapseMemoryMs = 10 * 60_000;

function lapseAt({ lapse }: Work, isUnhealthy: boolean, now: number): Work['lapse'] {
  const last = toTimestamp(now);
  if (lapse?.since) return isUnhealthy ? lapse : { totalMs: lapse.totalMs + now - Date.parse(lapse.since), last };
  if (!isUnhealthy) return lapse;
  const isRecent = lapse !== undefined && now - Date.parse(lapse.last) < lapseMemoryMs;
  return { totalMs: isRecent ? lapse.totalMs : 0, since: last, last };
}

function done(driven: Driven, unhealthy: Reason | undefined): Entry {
  const { status, work, drive, scope, now } = driven;
  const lapse = drive.onTrial ? lapseAt(work, unhealthy !== undefined, now) : undefined;
  const failsAt = lapse?.since ? Date.parse(lapse.since) + scope.maxLapseMs - lapse.totalMs : Infinity;
  if (unhealthy && failsAt <= now) {
    const message = `It was unhealthy for ${formatDuration(scope.maxLapseMs)} before its stage passed: ${unhealthy.message}`;
    return failed(driven, because('TurnedUnhealthy', message));
  }
  const finished: Work = {
    progress: 'Finished',
    start: work.start,
    end: (work.progress === 'Finished' && work.end) || toTimestamp(now),
    slot: false,
    safePoint: true,
    health: unhealthy ? 'Unhealthy' : 'Healthy',
    lapse,
  };
  const applied = drive.target.pass === scope.passes.length - 1 ? drive.target.revision : status.applied;
  return {
    status: { ...status, applied, note: unhealthy, work: finished },
    wakeAt: drive.onTrial ? Math.min(failsAt, now + heartbeatOf(scope.maxObservationGapMs)) : undefined,
  };
}
