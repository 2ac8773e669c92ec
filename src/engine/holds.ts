import { because, type Reason } from '../model/reason.ts';
import { isWithdrawal, type Rollout } from '../model/rollout.ts';
import { holdsAfter } from './after.ts';
import type { Stage, Step } from './layout.ts';
import { lacksApproval, mayReach, stateOf } from './ledger.ts';
import type { Track } from './track.ts';

const awaitingApproval = ({ change }: Track, { name }: Stage): Reason =>
  because('AwaitingApproval', `Stage ${name} opens once approved: sluice approve ${change} --stage ${name}`);

export function approvalOwed({ change, ledger }: Track, stage: Stage): Reason | undefined {
  const revision = ledger.unapproved(stage)?.spec.revision;
  const command = `sluice approve ${change} --stage ${stage.name} --revision ${revision}`;
  return revision === undefined
    ? undefined
    : because('AwaitingApproval', `Stage ${stage.name} passed while it was empty, and was never approved: ${command}`);
}

export const promotionLimit = ({ name }: Stage): Reason =>
  because('PromotionLimit', `Stage ${name} is beyond promoteThrough. Raise or remove that field to go on.`);

export const rolloutPaused = ({ change }: Track): Reason =>
  because('RolloutPaused', `The rollout is paused. To go on: sluice resume ${change}`);

export const rolloutCancelled = ({ change }: Track): Reason =>
  because(
    'RolloutCancelled',
    `The rollout was cancelled. Edit the change, or take it up again: sluice retry ${change}`,
  );

export const observeOnly = (): Reason =>
  because('ObserveOnly', 'Nothing is written while mode is Observe. Remove that field to deliver.');

/** What suspends a rollout that is otherwise free to go on. */
export function suspension(track: Track, { spec }: Rollout): Reason | undefined {
  const { surroundings, scope } = track;
  // One edit can change the content and raise promoteThrough. The old content must not use the new limit.
  const isOutdated = scope.onNewRevision === 'Supersede' && surroundings.needsRevision();
  return (
    surroundings.pauseAll() ??
    (spec.paused ? rolloutPaused(track) : undefined) ??
    (isOutdated
      ? because('RevisionPending', 'The change was edited, and its new revision is being prepared.')
      : undefined)
  );
}

/** What keeps a step from opening once every step before it has passed, in the order in which they end. */
export function holdsBefore(track: Track, rollout: Rollout, step: Step, time: { now: number; previousEnd?: number }) {
  const { stage, pass } = step;
  const holds = step === track.steps[0] ? holdsOnStart(track, rollout, time.now) : [];
  if (pass.holdMs && stage === track.scope.stages[0]) {
    const until = time.previousEnd === undefined ? undefined : time.previousEnd + pass.holdMs;
    if (until === undefined || until > time.now) {
      holds.push(because('PassHold', `Pass ${pass.name} starts after a hold that follows the pass before it.`, until));
    }
  }
  if (!mayReach(rollout, stage)) holds.push(promotionLimit(stage));
  if (lacksApproval(rollout, stage) && hasAnyoneFrom(track, rollout, step)) holds.push(awaitingApproval(track, stage));
  return holds;
}

/** Nobody is asked to approve a stage when neither it nor any after it has a cluster. */
function hasAnyoneFrom(track: Track, rollout: Rollout, step: Step): boolean {
  return [step.stage, ...track.stagesAfter(step.stage)].some(
    (stage) => track.tally(rollout, { ...step, stage }).all.size > 0,
  );
}

function holdsOnStart(track: Track, rollout: Rollout, now: number): Reason[] {
  const { scope, surroundings } = track;
  const unfinished = scope.follows.filter((name) => {
    const other = surroundings.rolloutIn(name, rollout.spec.revision);
    return !other || stateOf(other) !== 'Done';
  });
  const holds = unfinished.map((name) => because('FollowsScope', `It starts when scope ${name} is done.`));
  holds.push(...holdsAfter(track, rollout, now));
  // In a hub the change may well arrive first, and would otherwise pass every stage before the clusters do.
  if (!surroundings.hasClusters() && !isWithdrawal(rollout))
    holds.push(because('NoClusters', 'It starts when a cluster is registered.'));
  if (scope.notBefore !== undefined && scope.notBefore > now) {
    holds.push(because('NotBefore', 'It is scheduled to start later.', scope.notBefore));
  }
  return holds;
}
