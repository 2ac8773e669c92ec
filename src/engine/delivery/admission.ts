// Decides which target a cluster should turn to next, and what it must wait for first.

import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import { explainObstacle } from '../clusters/locks.ts';
import { holdOnOtherWork } from '../edits/holds.ts';
import { holdOnDependencies } from '../ordering/dependencies.ts';
import { holdOnKubernetes } from '../ordering/kubernetes/waits.ts';
import { holdOnStart, isExempt } from '../ordering/windows.ts';
import { holdOnOwnPrecheck } from '../policies/precheck.ts';
import { holdOnAnnouncement } from '../policies/schedule.ts';
import { holdOnRollback } from '../rollback/progress.ts';
import { targetOfFailedCluster, targetOfRolloutRollback } from '../rollback/targets.ts';
import { approvalOwed, rolloutCancelled, rolloutPaused } from '../rollout/holds.ts';
import { whyStopped } from '../rollout/waits.ts';
import { attemptAt, type DeliveryFacts, hasUnfinishedWork, isInFlight, isLeaving } from '../state/delivery-facts.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import { forwardTarget } from './forward-target.ts';
import { openCandidate } from './open-candidate.ts';
import { holdOnRemoval, isRelabelled } from './relabelling.ts';

/** A target that the cluster should turn to. While `hold` is set, it must not do so yet. */
export interface Move {
  target: DeliveryTarget;
  hold?: Reason;
  /** If true, the cluster is admitted without waiting for a free slot. */
  urgent?: boolean;
  /** The cluster is outside its window, and may only be given what it lacks. */
  exempt?: boolean;
}

export const leftOut = (): Reason =>
  because('Skipped', 'This cluster was skipped. It gets the revision once its stage has passed.');

/** Returns the operator's pause or cancellation of the rollout that `target` belongs to. Neither holds a rollback. */
export function operatorHold(
  { scopeState, stage }: Placement,
  facts: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  const rollout = scopeState.history.rollout(target.revision);
  if (!rollout || target.intent === 'Restore' || isLeaving(facts)) return undefined;
  if (rollout.spec.cancelled && !scopeState.history.hasPassed(rollout, stage, target.pass))
    return rolloutCancelled(scopeState);
  return rollout.spec.paused && rollout === scopeState.history.current ? rolloutPaused(scopeState) : undefined;
}

function forwardMove(placement: Placement, facts: DeliveryFacts): Move | undefined {
  const { history } = placement.scopeState;
  const open = openCandidate(placement);
  if (open && !(facts.leftOut && facts.skipped === open.offer.revision)) {
    const target = forwardTarget(facts, open.offer, history);
    if (target) return { target, hold: open.hold ?? holdOnBeginning(placement.scopeState, facts, target) };
  }
  const passed = history.passed(placement.stage);
  const target = passed && forwardTarget(facts, passed, history);
  if (!target) return undefined;
  const hold =
    operatorHold(placement, facts, target) ??
    placement.scopeState.environment.partialCommit() ??
    approvalOwed(placement.scopeState, placement.stage);
  return { target, hold: hold ?? holdOnBeginning(placement.scopeState, facts, target) };
}

/**
 * Returns the move that brings back a change which an operator has asked for at once. The cluster gets the revision
 * that it had, if its stage has passed that one or admits to it now, and otherwise the stage's passed revision. Newer
 * revisions follow by the usual rules.
 */
function returnMove(placement: Placement, facts: DeliveryFacts): Move | undefined {
  const { scopeState, stage } = placement;
  const { history, environment, scope } = scopeState;
  if (!facts.returnsNow || facts.wanted?.intent !== 'Withdraw') return undefined;
  const { revision } = facts.wanted;
  const had = history.rollout(revision);
  const open = openCandidate(placement);
  const isStillOffered =
    (open?.offer.revision === revision && !open.hold) ||
    (had !== undefined && history.hasPassed(had, stage) && !history.rollbackOf(revision));
  const offer = isStillOffered ? { revision, pass: scope.phases.length - 1 } : history.passed(stage);
  const target = offer && forwardTarget(facts, offer, history);
  if (target?.intent !== 'Deliver') return undefined;
  const owed = history.unapproved(stage)?.spec.revision === target.revision && approvalOwed(scopeState, stage);
  return { target, hold: operatorHold(placement, facts, target) ?? environment.partialCommit() ?? (owed || undefined) };
}

function rollbackMove({ scopeState, stage }: Placement, facts: DeliveryFacts): Move | undefined {
  const target = targetOfRolloutRollback(facts, stage, scopeState.history);
  const rolledBackBy = target?.undoes === undefined ? undefined : scopeState.history.rollbackOf(target.undoes);
  return target && { target, hold: rolledBackBy && holdOnRollback(scopeState, stage, rolledBackBy) };
}

/**
 * Holds a move until the cluster's window opens. This replaces any other hold, since the window is the last to open.
 */
function withWindowHold({ scopeState }: Placement, facts: DeliveryFacts, move: Move, now: number): Move {
  const query = { scopeState, facts, target: move.target, impact: scopeState.scope.impactPerStep?.least };
  const closed = holdOnStart(query, now);
  if (!closed) return move;
  return isExempt(query) && !isInFlight(facts) ? { ...move, exempt: true } : { ...move, hold: closed };
}

/** Returns the target that takes the change off one cluster, outside any rollout. */
function withdrawalTarget({ scopeState }: Placement, facts: DeliveryFacts): DeliveryTarget | undefined {
  const { wanted, progress } = facts;
  if (!wanted || !scopeState.history.knows(wanted.revision)) return undefined;
  const { revision } = wanted;
  const attempt = attemptAt(scopeState.history, revision, facts);
  const isRetried = progress === 'Failed' && wanted.attempt !== attempt;
  if (wanted.intent === 'Withdraw' && !isRetried) return undefined;
  return { revision, pass: scopeState.scope.phases.length - 1, intent: 'Withdraw', attempt };
}

/**
 * Returns the move that withdraws the change. A kill switch waits for no slot and no window. A relabelled cluster waits
 * for both.
 */
function withdrawalMove(placement: Placement, facts: DeliveryFacts, now: number): Move | undefined {
  const target = withdrawalTarget(placement, facts);
  if (!target) return undefined;
  if (facts.disabled) return withHoldOfOtherChanges(placement, facts, { target, urgent: true });
  const hold = placement.scopeState.environment.partialCommit() ?? holdOnRemoval(placement.scopeState, facts);
  return hold
    ? { target, hold }
    : withWindowHold(placement, facts, withHoldOfOtherChanges(placement, facts, { target }), now);
}

/**
 * Holds a move for the other changes on the cluster: the order with Kubernetes, dependencies, dependents, and the holder
 * of the node lock.
 */
function withHoldOfOtherChanges(placement: Placement, facts: DeliveryFacts, move: Move): Move {
  const lock = facts.obstacle?.kind === 'NodeLock' ? explainObstacle(facts.obstacle) : undefined;
  const order = holdOnKubernetes(facts, move.target) ?? holdOnDependencies(placement, facts, move.target);
  return { ...move, hold: move.hold ?? order ?? lock };
}

/**
 * Returns the cluster's next move, if it has one. A failed cluster is rolled back first. After that, a newer revision
 * goes before the rollback of a whole rollout, which it makes needless.
 */
export function nextMove(placement: Placement, facts: DeliveryFacts, now: number): Move | undefined {
  if (facts.disabled || isRelabelled(placement.scopeState, facts)) return withdrawalMove(placement, facts, now);
  const recovery = targetOfFailedCluster(facts, placement.scopeState.history);
  if (recovery) return { target: recovery, urgent: true };
  const offered = returnMove(placement, facts) ?? forwardMove(placement, facts);
  const ahead = offered && withWindowHold(placement, facts, withHoldOfOtherChanges(placement, facts, offered), now);
  const move = (!ahead || ahead.hold ? rollbackMove(placement, facts) : undefined) ?? ahead;
  return move && { ...move, hold: move.hold ?? holdOnOtherWork(placement, facts, move.target) };
}

/**
 * Returns why work that gave up its slot may not take one again. That is an admission too, so it is refused to a
 * revision that has halted or been superseded.
 */
export function holdOnResuming(placement: Placement, facts: DeliveryFacts, target: DeliveryTarget): Reason | undefined {
  const { scopeState, stage } = placement;
  const rollout = scopeState.history.rollout(target.revision);
  if (!rollout || target.intent === 'Restore' || isLeaving(facts)) return undefined;
  if (facts.refresh) return facts.refresh === 'Due' ? holdOnRefresh(placement) : undefined;
  if (scopeState.history.hasPassed(rollout, stage, target.pass) && !scopeState.history.rollbackOf(target.revision))
    return undefined;
  if (rollout === scopeState.history.current) return whyStopped(scopeState, rollout);
  return because(
    'Superseded',
    `Waiting for a newer revision, which superseded revision ${target.revision} before this cluster had finished it.`,
  );
}

/**
 * Holds a finished revision from being delivered again once that has failed on more than `maxFailures` clusters of the
 * stage, so that a bad Secret does not reach every cluster.
 */
function holdOnRefresh({ scopeState, stage }: Placement): Reason | undefined {
  const clusters = scopeState.clustersIn(stage).where(({ wanted }) => wanted !== undefined);
  const failed = clusters.where(({ refresh }) => refresh === 'Failed').size;
  return failed > resolveAmount(stage.maxFailures, clusters.size, Math.floor)
    ? because(
        'RefreshFailing',
        `Waiting because reapplying the revision, for an edited Secret or to repair drift, failed on other clusters of stage ${stage.name}. To see the error to fix: sluice status ${scopeState.change}`,
      )
    : undefined;
}

/** Returns why a cluster must wait before it begins a revision: for its precheck, and then for its announcement. */
function holdOnBeginning(
  { scope, history }: ScopeState,
  facts: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  // Only the current revision has a precheck. A late cluster that first catches up with an older one is checked as it works.
  const isCurrent = target.revision === history.current?.spec.revision;
  const isBeginning = isCurrent && target.intent === 'Deliver' && facts.wanted?.revision !== target.revision;
  if (!isBeginning || hasUnfinishedWork(facts)) return undefined;
  return holdOnOwnPrecheck(scope, facts, target) ?? holdOnAnnouncement(scope, facts, target);
}
