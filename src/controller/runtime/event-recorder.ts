import { statusForEdit } from '../../engine/edits/record.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { shortTime } from '../../model/reporting/wording.ts';
import { baselineRevision, type DeliveryStatus, type Unit, type Vetting } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { namedScope, type Rollout, type RolloutStatus, type StageRecord } from '../../model/resources/rollout.ts';
import type { AuditLog } from '../../store/contract.ts';
import type { Clock } from '../../system/clock.ts';

export type AuditEntry = Omit<AuditEvent, 'time' | 'actor'>;

/** The audit log as one actor writes it. */
export class EventRecorder {
  readonly #log: AuditLog;
  readonly #clock: Clock;
  readonly #actor: string;
  readonly #listener: ((event: AuditEvent) => void) | undefined;

  constructor(log: AuditLog, clock: Clock, actor: string, listener?: (event: AuditEvent) => void) {
    this.#log = log;
    this.#clock = clock;
    this.#actor = actor;
    this.#listener = listener;
  }

  async record(...entries: AuditEntry[]): Promise<void> {
    for (const entry of entries) {
      const event = { time: toTimestamp(this.#clock.now()), actor: this.#actor, ...entry };
      await this.#log.append(event);
      this.#listener?.(event);
    }
  }
}

/** Reasons that a state passes through on its way, and that are worth no entry. */
const passing = ['RevisionPending', 'NotObserved', 'GatesHolding', 'ClustersPending', 'Vetting', 'PlannedOutage'];

function stageEvents(before: StageRecord | undefined, after: StageRecord): Pick<AuditEntry, 'action' | 'reason'>[] {
  const opened = after.start && !before?.start ? [{ action: 'StageOpened' }] : [];
  if (after.state === 'Done') {
    return before?.state === 'Done' ? [] : [...opened, { action: 'StagePassed', reason: after.message }];
  }
  const isNews = after.reason !== undefined && after.reason !== before?.reason && !passing.includes(after.reason);
  if (!isNews || after.state === 'Halted') return opened;
  const reason = after.until ? `Until ${shortTime(after.until)}. ${after.message}` : after.message;
  return [...opened, { action: `Stage${after.state}`, reason }];
}

export function rolloutEvents(
  scopeState: ScopeState,
  { spec, status: before }: Rollout,
  after: RolloutStatus,
): AuditEntry[] {
  const subject = {
    object: spec.change,
    revision: spec.revision,
    scope: namedScope(spec.scope),
  };
  const isMoving = after.state === 'Progressing' || after.state === 'Pending';
  const stages = (isMoving || after.state === 'Done' ? after.stages : []).flatMap((record) => {
    const earlier = before?.stages.find(({ name, pass }) => name === record.name && pass === record.pass);
    const pass = scopeState.scope.phases.length > 1 ? record.pass : undefined;
    const entries = stageEvents(earlier, record).map((each) => ({ ...each, ...subject, pass }));
    // What waits at an empty stage waits for the whole.
    return scopeState.isUnused(record.name)
      ? entries.filter(({ reason }) => reason)
      : entries.map((each) => ({ ...each, stage: record.name }));
  });
  const isNews = !isMoving && after.state !== before?.state && !passing.includes(after.reason ?? '');
  return isNews ? [...stages, { action: `Rollout${after.state}`, ...subject, reason: after.message }] : stages;
}

type Subject = { object: string; cluster: string; pass?: string };

export function deliveryEvents(subject: Subject, before: DeliveryStatus, after: DeliveryStatus): AuditEntry[] {
  const skipped = after.edits?.find(({ revision, skipped }) => skipped !== statusForEdit(revision, before).skipped);
  const edit = skipped?.revision ?? after.work?.edit;
  return [
    ...waveEvents(subject, before, after),
    ...progressEvents(subject, statusForEdit(edit, before), statusForEdit(edit, after)),
  ];
}

const waveUnderWay = ({ work, units }: DeliveryStatus): Unit | undefined =>
  work?.disruption === 'Restarts' && work.disrupting ? units?.find(({ parts }) => parts) : undefined;

function waveEvents(subject: Subject, before: DeliveryStatus, after: DeliveryStatus): AuditEntry[] {
  const [was, is] = [waveUnderWay(before), waveUnderWay(after)];
  if (was?.name === is?.name) return [];
  const ended = after.units?.find(({ name, parts, state }) => name === was?.name && !parts && state !== 'Interrupted');
  const about = { ...subject, stage: after.stage, revision: after.wanted?.undoes ?? after.wanted?.revision };
  const tell = (action: string, wave: Unit | undefined, more = ''): AuditEntry[] =>
    wave ? [{ action, ...about, reason: `In ${wave.name}: ${wave.message}.${more}` }] : [];
  return [
    ...tell('WaveDone', ended, ended?.state === 'Soaking' ? ` ${after.note?.message}` : ''),
    ...tell('WaveStarted', is),
  ];
}

function progressEvents(subject: Subject, before: DeliveryStatus, after: DeliveryStatus): AuditEntry[] {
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
    const action = turnOf(before, after);
    return action ? [{ action, ...about, reason: note?.message }] : [];
  }
  const action = { Underway: began, Finished: ended, Stalled: 'ClusterStalled', Failed: 'ClusterFailed' }[
    work.progress
  ];
  const baseline = work.edit ? 'what it ran before the edit' : 'what it had before Sluice';
  const destination = wanted.revision === baselineRevision ? baseline : `revision ${wanted.revision}`;
  return [
    { action, ...about, reason: note?.message ?? (wanted.intent === 'Restore' ? `To ${destination}.` : undefined) },
  ];
}

function precheckEvent(before: Vetting | undefined, after: Vetting | undefined) {
  if (!after) return undefined;
  const { revision, state, announced, why } = after;
  if (announced && announced.clears !== before?.announced?.clears)
    return { action: 'ClusterAnnounced', revision, reason: announced.why.message };
  if ((state === 'Unfit') === (before?.state === 'Unfit')) return undefined;
  return { action: state === 'Unfit' ? 'ClusterIncompatible' : 'ClusterCompatible', revision, reason: why?.message };
}

/** What has gone wrong with a cluster whose progress is as it was. */
function turnOf(before: DeliveryStatus, { work, note }: DeliveryStatus): string | undefined {
  if (work?.health === 'Unhealthy' && before.work?.health !== 'Unhealthy') return 'ClusterUnhealthy';
  const isHeldAnew = work?.gating === 'Holding' && note?.reason !== before.note?.reason;
  return isHeldAnew && note?.reason !== 'GatePending' ? note?.reason : undefined;
}
