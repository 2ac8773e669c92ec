// The reasons for which a stage does not open. In the engine, a hold is the Reason why something must wait.
import { because, type Reason } from '../../model/reporting/reason.ts';
import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import type { RolloutStep, Stage } from '../kind/scope.ts';
import { holdsAfter } from '../ordering/after.ts';
import { holdsOnScopes } from '../ordering/scopes.ts';
import { hasNoClusters } from '../policies/inactive-scopes.ts';
import { holdOnPrechecks } from '../policies/precheck.ts';
import { holdOnSchedule } from '../policies/schedule.ts';
import type { ClusterNamer } from '../state/cohorts.ts';
import { isPermitted, lacksApproval } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { type HoldContext, holdsOnPhase } from './phases.ts';

const awaitingApproval = (scopeState: ScopeState, { name }: Stage): Reason =>
  because(
    'AwaitingApproval',
    `Stage ${name} needs approval. To approve it: ${scopeState.command('approve', `--stage ${name}`)}`,
  );

/**
 * Returns why a cluster that has joined a stage must wait: the stage passed while it was empty, without its approval.
 */
export function approvalOwed(scopeState: ScopeState, stage: Stage): Reason | undefined {
  const revision = scopeState.history.unapproved(stage)?.spec.revision;
  const command = scopeState.commandFor(revision, 'approve', `--stage ${stage.name}`);
  return revision === undefined
    ? undefined
    : because(
        'AwaitingApproval',
        `Stage ${stage.name} needs approval for revision ${revision}, which passed it while it had no clusters. To approve it: ${command}`,
      );
}

export const promotionLimit = ({ name }: Stage): Reason =>
  because(
    'PromotionLimit',
    `The rollout stops before stage ${name} because of promoteThrough. To continue, set that field to a later stage or remove it.`,
  );

export const rolloutPaused = (scopeState: ScopeState): Reason =>
  because('RolloutPaused', `The rollout is paused. To resume it: ${scopeState.command('resume')}`);

export const rolloutCancelled = (scopeState: ScopeState): Reason =>
  because(
    'RolloutCancelled',
    `The rollout was cancelled. Apply a new revision, or continue this one: ${scopeState.command('retry')}`,
  );

export const awaitingRestart = (clusters: string): Reason =>
  because('PlannedOutage', `Waiting for the API server of ${clusters} to come back from a planned restart.`);

export const observeOnly = (): Reason =>
  because(
    'ObserveOnly',
    'Nothing is written while mode is Observe. To roll out, remove that field from the change or the Cluster.',
  );

/** Returns why a rollout that could otherwise go on is paused. */
export function whyPaused(scopeState: ScopeState, { spec }: Rollout): Reason | undefined {
  const { environment, scope } = scopeState;
  // One edit can change the content and raise promoteThrough. The old content must not use the new limit.
  const isOutdated = scope.onNewRevision === 'Supersede' && environment.needsRevision();
  return (
    environment.pauseAll() ??
    environment.partialCommit() ??
    (spec.paused ? rolloutPaused(scopeState) : undefined) ??
    (isOutdated ? awaitingRevision(scopeState) : undefined)
  );
}

function awaitingRevision({ environment, change }: ScopeState): Reason {
  const refusal = environment.refusal();
  return refusal
    ? because('RevisionRefused', `Waiting for the edit of ${change} to be corrected or reverted: ${refusal.message}`)
    : because('RevisionPending', 'The change was edited, and its new revision is being prepared.');
}

/**
 * Lists what keeps a step from opening once the steps before it have passed, in the order in which the holds will end.
 */
export function holdsBefore(
  scopeState: ScopeState,
  rollout: Rollout,
  step: RolloutStep,
  context: HoldContext,
): Reason[] {
  const { stage } = step;
  const holds =
    step === scopeState.steps[0]
      ? holdsOnStart(scopeState, rollout, context)
      : holdsOnPhase(scopeState, rollout, step, context);
  // Nobody is asked to approve a stage that promoteThrough keeps the revision from.
  if (!isPermitted(rollout, stage)) holds.push(promotionLimit(stage));
  else if (lacksApproval(rollout, stage) && hasClustersFrom(scopeState, rollout, step))
    holds.push(awaitingApproval(scopeState, stage));
  return holds;
}

/**
 * Returns whether a stage's approval would protect any cluster: one of its own or, unless this is an edit, of a later
 * stage.
 */
function hasClustersFrom(scopeState: ScopeState, rollout: Rollout, step: RolloutStep): boolean {
  return [step.stage, ...(scopeState.edit ? [] : scopeState.stagesAfter(step.stage))].some(
    (stage) => scopeState.tally(rollout, { ...step, stage }).all.size > 0,
  );
}

function holdsOnStart(scopeState: ScopeState, rollout: Rollout, { now, naming }: HoldContext): Reason[] {
  // In a hub the change may well arrive first, and would otherwise pass every stage before the clusters do.
  const isEarly = !scopeState.environment.hasClusters() && !isWithdrawal(rollout);
  return [
    ...holdsOfPolicies(scopeState, rollout, now, naming),
    ...holdsOnScopes(scopeState, rollout),
    ...holdsAfter(scopeState, rollout, now),
    ...(isEarly
      ? [
          because(
            'NoClusters',
            'Waiting for a cluster: none is registered. Apply a Cluster resource to start the rollout.',
          ),
        ]
      : []),
  ];
}

/** Lists what the scope's policies require before the rollout starts, in the order in which they will be met. */
function holdsOfPolicies(scopeState: ScopeState, rollout: Rollout, now: number, naming: ClusterNamer): Reason[] {
  const { withheld, name } = scopeState.scope;
  if (isWithdrawal(rollout)) return [];
  if (withheld) return [withheld.why];
  if (hasNoClusters(scopeState, rollout))
    return [because('NoClusters', `Not started, because the change selects no cluster of fleet ${name}.`)];
  return [holdOnPrechecks(scopeState, rollout, naming), holdOnSchedule(scopeState, rollout, now)].flatMap(
    (hold) => hold ?? [],
  );
}
