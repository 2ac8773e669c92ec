// What the audit log says when the status of a Rollout changes.

import type { ScopeState } from '../../engine/state/scope-state.ts';
import type { AuditEntry } from '../../model/reporting/report.ts';
import { shortTime } from '../../model/reporting/wording.ts';
import { namedScope, type Rollout, type RolloutStatus, type StageRecord } from '../../model/resources/rollout.ts';

/** The reasons that a rollout only passes through, and that are worth no entry in the audit log. */
const transientReasons = [
  'RevisionPending',
  'NotObserved',
  'GatesHolding',
  'ClustersPending',
  'Vetting',
  'PlannedOutage',
];

function stageEvents(before: StageRecord | undefined, after: StageRecord): Pick<AuditEntry, 'action' | 'reason'>[] {
  const opened = after.start && !before?.start ? [{ action: 'StageOpened' }] : [];
  if (after.state === 'Done') {
    return before?.state === 'Done' ? [] : [...opened, { action: 'StagePassed', reason: after.message }];
  }
  const isNews =
    after.reason !== undefined && after.reason !== before?.reason && !transientReasons.includes(after.reason);
  if (!isNews || after.state === 'Halted') return opened;
  const reason = after.until ? `[until ${shortTime(after.until)}] ${after.message}` : after.message;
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
    // A wait at an empty stage of an optional scope is a wait of the whole rollout, so it is logged without the stage.
    return scopeState.isUnusedStage(record.name)
      ? entries.filter(({ reason }) => reason)
      : entries.map((each) => ({ ...each, stage: record.name }));
  });
  const isNews = !isMoving && after.state !== before?.state && !transientReasons.includes(after.reason ?? '');
  return isNews ? [...stages, { action: `Rollout${after.state}`, ...subject, reason: after.message }] : stages;
}
