import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryState, DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { explainObstacle } from '../clusters/locks.ts';
import { holdOnDisabledDependency } from '../ordering/dependencies.ts';
import { holdOnKubernetes } from '../ordering/kubernetes/waits.ts';
import { excludedImpacts, holdOnStart, holdOnWork, type WindowQuery } from '../ordering/windows.ts';
import { arePeersBehind, awaitingPeers } from '../policies/barrier.ts';
import { announcementTime, earliestStart } from '../policies/schedule.ts';
import { lastWait, whyStopped } from '../rollout/waits.ts';
import {
  type DeliveryFacts,
  failedRevision,
  hasReached,
  hasUnfinishedWork,
  isImmediateReturn,
  isInFlight,
  isSkipped,
  isTargetedBy,
  returnsByItself,
} from '../state/delivery-facts.ts';
import { isOpen } from '../state/rollout-history.ts';
import type { Placement } from '../state/scope-state.ts';
import { holdOnResuming, leftOut, type Move, nextMove, operatorHold } from './admission.ts';
import type { Directive, DisplayedState, Drive, Precheck } from './directive.ts';

/** One cluster at one moment, with the rollout that may move it forward. */
interface DirectiveInput {
  readonly placement: Placement;
  readonly facts: DeliveryFacts;
  readonly current: Rollout;
  readonly now: number;
}

const waitAs = (state: DeliveryState, why?: Reason): Directive => ({ do: 'wait', notice: { state, why } });

/** Returns what one scope's revisions, or one edit, ask of a cluster, as if the change had no other rollout. */
export function rolloutDirective(placement: Placement, facts: DeliveryFacts, now: number): Directive {
  const { scopeState } = placement;
  // A superseded edit is not current, but late clusters still get it in the stages that it has passed.
  const { current = scopeState.edit, newest } = scopeState.history;
  const move = nextMove(placement, facts, now);
  const isTargeted = [current, newest].some((rollout) => rollout && isTargetedBy(facts, rollout.spec.revision));
  if (!current || (!isTargeted && !move)) return { do: 'forget' };
  const input = { placement, facts, current, now };
  if (facts.disabled && !move && !isInFlight(facts)) return whenDisabled(facts);
  return whenNotWritable(input, move) ?? whenWritable(input, move);
}

const whenDisabled = ({ progress }: DeliveryFacts): Directive =>
  progress === 'Failed'
    ? waitAs('Failed')
    : waitAs('Disabled', because('Disabled', 'A kill switch has disabled this addon on this cluster.'));

/** Returns the directive for a cluster that Sluice cannot or may not write to, and undefined for any other cluster. */
function whenNotWritable(input: DirectiveInput, move: Move | undefined): Directive | undefined {
  const {
    placement: { scopeState },
    facts,
    current,
  } = input;
  if (facts.reachability === 'Unreachable') return whenUnavailable(input, { state: 'Unreachable' });
  if (facts.reachability === 'Unknown') {
    return waitAs('Waiting', because('Connecting', 'Waiting for the controller to connect to this cluster.'));
  }
  if (facts.observeOnly || scopeState.scope.observeOnly) {
    const { revision } = current.spec;
    const intent = facts.selectedBy.includes(revision) ? 'Deliver' : 'Withdraw';
    return { do: 'preview', target: { revision, pass: 0, intent, attempt: 0 } };
  }
  const pause = scopeState.environment.pauseAll() ?? (facts.paused ? clusterPaused(facts) : undefined);
  return pause && whenPaused(input, pause, move);
}

function clusterPaused({ pause }: DeliveryFacts): Reason {
  const cause = pause?.reason ? ` (${pause.reason})` : '';
  return because('ClusterPaused', `The cluster is paused${cause}.`, pause?.until);
}

function whenUnavailable(
  { placement: { scopeState, stage }, facts, current }: DirectiveInput,
  notice: DisplayedState,
): Directive {
  if (isSkipped(facts, current, stage)) return { do: 'wait', notice: { ...notice, state: 'Skipped' } };
  const start = current.status?.stages.find((record) => record.name === stage.name && isOpen(record))?.start;
  const afterMs = returnsByItself(facts) ? undefined : stage.skipUnavailableAfterMs;
  if (start === undefined || afterMs === undefined || whyStopped(scopeState, current)) return { do: 'wait', notice };
  return { do: 'wait', notice, skip: { revision: current.spec.revision, from: Date.parse(start), afterMs } };
}

/** A pause stops writing, not watching: a cluster that has what it should still reports its health. */
function whenPaused(input: DirectiveInput, why: Reason, move: Move | undefined): Directive {
  const { placement, facts, current } = input;
  const { wanted, progress } = facts;
  const pass = placement.scopeState.history.candidate(placement.stage)?.pass ?? wanted?.pass ?? 0;
  const isUpToDate =
    wanted &&
    placement.scopeState.history.knows(wanted.revision) &&
    progress === 'Finished' &&
    hasReached(facts, current.spec.revision, pass);
  if (!isUpToDate) return whenUnavailable(input, { state: 'Paused', why });
  // A cluster whose rollback or withdrawal waits for the pause is not done.
  const isHeld = move !== undefined && move.target.intent !== 'Deliver';
  return driveTo(placement, wanted, 'Never', isHeld ? { state: 'Paused', why } : undefined);
}

function driveTo(
  { scopeState: { history }, stage }: Placement,
  target: DeliveryTarget,
  act: Drive['act'],
  notice?: DisplayedState,
): Drive {
  const rollout = history.rollout(target.revision);
  const isJudged = rollout !== undefined && target.intent !== 'Restore' && !rollout.spec.cancelled;
  const onTrial = isJudged && !history.hasPassed(rollout, stage, target.pass) && !history.rollbackOf(target.revision);
  const isGated = onTrial && target.intent === 'Deliver' && !history.scope.phases[target.pass]?.withoutSoak;
  const end = rollout && history.record(rollout, stage, target.pass)?.soak?.end;
  const soakEnds = end ? [end] : undefined;
  return { do: 'drive', target, onTrial, gates: isGated ? stage.gates : [], soakEnds, act, notice };
}

/**
 * Returns whether the cluster only waits to lose the change. Meanwhile it must not be rendered again, from labels that
 * its revision was never meant for.
 */
const awaitsWithdrawal = ({ wanted, selectedBy, safePoint, slot }: DeliveryFacts, { target }: Move): boolean =>
  target.intent === 'Withdraw' && safePoint && !slot && !selectedBy.includes(wanted?.revision ?? 0);

function admitTo(
  { placement: { scopeState, stage }, facts }: DirectiveInput,
  { target, urgent, exempt }: Move,
): Directive {
  // A kill switch or a failed cluster's rollback takes a slot even if none is free. The next delivery must not inherit
  // it.
  const mayHaveBorrowed = facts.slot && facts.wanted?.intent !== 'Deliver' && target.intent === 'Deliver';
  if (mayHaveBorrowed && scopeState.freeSlots(stage) < 0) return waitAs('Waiting');
  const returnsNow = isImmediateReturn(facts, target) || undefined;
  return { do: 'admit', target, needsSlot: !facts.slot && !urgent, exempt, returnsNow };
}

function whenWritable(input: DirectiveInput, move: Move | undefined): Directive {
  const { placement, facts } = input;
  const { wanted } = facts;
  const isFree = move !== undefined && !move.hold;
  // Without its Rollout nobody knows what the target was, so the cluster keeps what it has until a new one comes.
  const isLost = wanted !== undefined && !placement.scopeState.history.knows(wanted.revision);
  if (isFree && (facts.safePoint || isLost)) return admitTo(input, move);
  if (move?.hold && awaitsWithdrawal(facts, move)) return waitAs('Waiting', move.hold);
  if (wanted && isInFlight(facts) && !isLost) {
    if (isFree && facts.slot) return driveTo(placement, wanted, 'UntilSafePointThenGiveWay');
    return showingNextHold(input, whenUnfinished(input, wanted), move?.hold);
  }
  return whenIdle(input, isLost ? undefined : wanted, move?.hold);
}

/** Returns the directive for a cluster with no work under way. A finished cluster is still watched. */
function whenIdle(input: DirectiveInput, wanted: DeliveryTarget | undefined, hold: Reason | undefined): Directive {
  const { placement, facts } = input;
  const { progress, refresh } = facts;
  const waiting = hold ? { state: 'Waiting' as const, why: hold } : whyBehind(input);
  if (needsPrecheck(input)) return precheckDirective(input, waiting);
  if (!wanted) return { do: 'wait', notice: waiting ?? { state: 'Waiting', why: notOpen(placement) } };
  if (progress === 'Finished') return driveTo(placement, wanted, 'Never', waiting ?? shownAsHeld(facts));
  return refresh === 'Failed' ? driveTo(placement, wanted, 'Never') : waitAs('Failed');
}

function needsPrecheck({ placement, facts, current }: DirectiveInput): boolean {
  const { wanted, progress, selectedBy } = facts;
  const { revision } = current.spec;
  const { precheck, schedule } = placement.scopeState.scope;
  const isStranded = wanted?.intent === 'Restore' && progress === 'Failed';
  return (
    (precheck === true || schedule !== undefined) &&
    selectedBy.includes(revision) &&
    wanted?.revision !== revision &&
    !hasUnfinishedWork(facts) &&
    !isStranded
  );
}

function precheckDirective(
  { placement, facts, current, now }: DirectiveInput,
  waiting: DisplayedState | undefined,
): Precheck {
  const { scopeState } = placement;
  const { revision } = current.spec;
  const ms = scopeState.scope.schedule?.announceMs;
  const isBack = scopeState.history.rollbackOf(revision) !== undefined;
  const isDue = !isBack && now >= (announcementTime(scopeState, current) ?? Infinity);
  const why = whyStopped(scopeState, current) ?? lastWait(placement, facts, current, now) ?? notOpen(placement);
  return {
    do: 'precheck',
    asksDriver: scopeState.scope.precheck === true,
    target: { revision, pass: 0, intent: 'Deliver', attempt: 0 },
    notice: waiting ?? { state: isBack ? 'RolledBack' : 'Waiting', why },
    announce: ms !== undefined && isDue ? { ms, start: earliestStart(scopeState, current) } : undefined,
  };
}

function shownAsHeld(facts: DeliveryFacts): DisplayedState | undefined {
  const why = facts.wanted?.intent === 'Deliver' && facts.health === 'Healthy' && holdOnDisabledDependency(facts);
  return why ? { state: 'Done', why } : undefined;
}

/** Makes outdated work that has stopped show what delays the target that will replace it. */
function showingNextHold({ current }: DirectiveInput, directive: Directive, hold: Reason | undefined): Directive {
  if (!hold || directive.do !== 'drive' || directive.act !== 'Never') return directive;
  const { revision, intent } = directive.target;
  const isOutdated = revision < current.spec.revision && intent !== 'Restore';
  return isOutdated ? { ...directive, notice: { state: 'Waiting', why: hold } } : directive;
}

/** Returns the directive for unfinished work. Work that is held is still watched, since it may lack only its health. */
function whenUnfinished({ placement, facts, now }: DirectiveInput, target: DeliveryTarget): Directive {
  const query = {
    scopeState: placement.scopeState,
    facts,
    target,
    impact: facts.impact ?? placement.scopeState.scope.impactPerStep?.least,
  };
  const byOperator = operatorHold(placement, facts, target);
  const peersBehind =
    placement.scopeState.scope.barrier && facts.barrier !== 'Crossed' && arePeersBehind(placement, target);
  if (facts.slot) {
    if (byOperator) return driveTo(placement, target, 'UntilSafePointThenHold');
    if (holdOnWork(query, now))
      return driveTo(placement, target, facts.exempt ? 'OnlyToCreate' : 'UntilSafePointThenHold');
    const drive = driveTo(placement, target, 'Freely');
    const holdsKubernetes = holdOnKubernetes(facts, target) && true;
    return { ...drive, excludedImpacts: excludedImpacts(query, now), peersBehind, holdsKubernetes };
  }
  const why =
    byOperator ??
    holdOnResuming(placement, facts, target) ??
    holdOnResumingInOrder(facts, target) ??
    holdOnNewSlot(placement, query, peersBehind, now);
  if (!why || !facts.safePoint) return { do: 'admit', target, needsSlot: true, exempt: facts.exempt };
  return driveTo(placement, target, 'Never', { state: byOperator ? 'Paused' : 'Waiting', why });
}

/** An upgrade that waits for another change still finishes what it has begun on the nodes. */
const holdOnResumingInOrder = (facts: DeliveryFacts, target: DeliveryTarget): Reason | undefined =>
  facts.kubernetes?.isAtStep === false ? undefined : holdOnKubernetes(facts, target);

/** Returns why work that gave up its slot may not take one again: the barrier, its window, or another change's lock. */
function holdOnNewSlot(
  placement: Placement,
  query: WindowQuery,
  peersBehind: boolean | undefined,
  now: number,
): Reason | undefined {
  const { exempt, obstacle, barrier } = query.facts;
  if (peersBehind && barrier === 'Reached') return awaitingPeers(placement);
  return (exempt ? undefined : holdOnStart(query, now)) ?? (obstacle && explainObstacle(obstacle));
}

/** Returns why the cluster does not have the current revision yet, or undefined if it is not meant to get it. */
function whyBehind({ placement, facts, current, now }: DirectiveInput): DisplayedState | undefined {
  const { scopeState } = placement;
  const { revision } = current.spec;
  const hasBeenThere = facts.wanted?.undoes === revision || failedRevision(facts, scopeState.history) === revision;
  const hasAllPhases = hasReached(facts, revision, scopeState.scope.phases.length - 1);
  if (hasBeenThere || hasAllPhases || !isTargetedBy(facts, revision)) return undefined;
  if (facts.leftOut && facts.skipped === revision) return { state: 'Skipped', why: leftOut() };
  const stop = whyStopped(scopeState, current);
  // The cluster has what its stage has gone back to, although it never had the revision or got there another way.
  const isBack =
    facts.progress === 'Finished' &&
    scopeState.history.rollbackOf(revision) &&
    scopeState.history.record(current, placement.stage, 0)?.end;
  if (isBack) return { state: 'RolledBack', why: stop };
  const why = stop ?? lastWait(placement, facts, current, now) ?? notOpen(placement);
  return { state: 'Waiting', why };
}

const notOpen = ({ stage }: Placement): Reason =>
  because('StageNotOpen', `Waiting for the controller (sluice run or sluice serve) to open stage ${stage.name}.`);
