import { because, type Reason } from '../../model/reporting/reason.ts';
import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import type { RolloutStep, Stage } from '../kind/scope.ts';
import { holdsAfter } from '../ordering/after.ts';
import { awaitedScopes, holdsOnEntry } from '../policies/entry.ts';
import { lacksApproval, mayReach } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { holdsOnPass, type Moment } from './phases.ts';

const awaitingApproval = (scopeState: ScopeState, { name }: Stage): Reason =>
  because('AwaitingApproval', `Stage ${name} opens once approved: ${scopeState.command('approve', `--stage ${name}`)}`);

export function approvalOwed({ change, history }: ScopeState, stage: Stage): Reason | undefined {
  const revision = history.unapproved(stage)?.spec.revision;
  const command = `sluice approve ${change} --stage ${stage.name} --revision ${revision}`;
  return revision === undefined
    ? undefined
    : because('AwaitingApproval', `Stage ${stage.name} passed while it was empty, and was never approved: ${command}`);
}

export const promotionLimit = ({ name }: Stage): Reason =>
  because('PromotionLimit', `Stage ${name} is beyond promoteThrough. Raise or remove that field to go on.`);

export const rolloutPaused = (scopeState: ScopeState): Reason =>
  because('RolloutPaused', `The rollout is paused. To go on: ${scopeState.command('resume')}`);

export const rolloutCancelled = (scopeState: ScopeState): Reason =>
  because(
    'RolloutCancelled',
    `The rollout was cancelled. Edit the change, or take it up again: ${scopeState.command('retry')}`,
  );

export const awaitingRestart = (clusters: string): Reason =>
  because('PlannedOutage', `It goes on when the API server of ${clusters} is back from a planned restart.`);

export const observeOnly = (): Reason =>
  because('ObserveOnly', 'Nothing is written while mode is Observe. Remove that field to deliver.');

/** What suspends a rollout that is otherwise free to go on. */
export function suspension(scopeState: ScopeState, { spec }: Rollout): Reason | undefined {
  const { environment, scope } = scopeState;
  // One edit can change the content and raise promoteThrough. The old content must not use the new limit.
  const isOutdated = scope.onNewRevision === 'Supersede' && environment.needsRevision();
  return (
    environment.pauseAll() ??
    (spec.paused ? rolloutPaused(scopeState) : undefined) ??
    (isOutdated
      ? because('RevisionPending', 'The change was edited, and its new revision is being prepared.')
      : undefined)
  );
}

/** What keeps a step from opening once every step before it has passed, in the order in which they end. */
export function holdsBefore(scopeState: ScopeState, rollout: Rollout, step: RolloutStep, moment: Moment): Reason[] {
  const { stage } = step;
  const holds =
    step === scopeState.steps[0]
      ? holdsOnStart(scopeState, rollout, moment)
      : holdsOnPass(scopeState, rollout, step, moment);
  if (!mayReach(rollout, stage)) holds.push(promotionLimit(stage));
  if (lacksApproval(rollout, stage) && hasAnyoneFrom(scopeState, rollout, step))
    holds.push(awaitingApproval(scopeState, stage));
  return holds;
}

/** Nobody is asked to approve a stage when neither it nor any after it has a cluster, or an edit affects none of its own. */
function hasAnyoneFrom(scopeState: ScopeState, rollout: Rollout, step: RolloutStep): boolean {
  return [step.stage, ...(scopeState.edit ? [] : scopeState.stagesAfter(step.stage))].some(
    (stage) => scopeState.tally(rollout, { ...step, stage }).all.size > 0,
  );
}

function holdsOnStart(scopeState: ScopeState, rollout: Rollout, { now, naming }: Moment): Reason[] {
  // In a hub the change may well arrive first, and would otherwise pass every stage before the clusters do.
  const isEarly = !scopeState.environment.hasClusters() && !isWithdrawal(rollout);
  return [
    ...holdsOnEntry(scopeState, rollout, now, naming),
    ...awaitedScopes(scopeState, rollout).map((name) => because('FollowsScope', `It starts when ${name} is done.`)),
    ...holdsAfter(scopeState, rollout, now),
    ...(isEarly ? [because('NoClusters', 'It starts when a cluster is registered.')] : []),
  ];
}
