import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryState, DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { explainObstacle } from '../clusters/locks.ts';
import { heldBySwitch } from '../ordering/dependencies.ts';
import { excludedImpacts, holdOnStart, holdOnWork, type WindowQuery } from '../ordering/windows.ts';
import { announcementTime, earliestStart } from '../policies/entry.ts';
import { lastWait, whyStopped } from '../rollout/waits.ts';
import {
  type DeliveryFacts,
  failedRevision,
  hasReached,
  isAtWork,
  isInFlight,
  isSkipped,
  isTargetedBy,
  returnsByItself,
} from '../state/delivery-facts.ts';
import { isOpen } from '../state/rollout-history.ts';
import type { Placement } from '../state/scope-state.ts';
import {
  arePeersBehind,
  awaitingPeers,
  holdOnResuming,
  leftOut,
  type Move,
  nextMove,
  operatorHold,
} from './admission.ts';
import type { Directive, DisplayedState, Drive, Precheck } from './directive.ts';

/** One cluster at one moment, with the rollout that may move it forward. */
interface Case {
  readonly placement: Placement;
  readonly facts: DeliveryFacts;
  readonly current: Rollout;
  readonly now: number;
}

const rest = (state: DeliveryState, why?: Reason): Directive => ({ do: 'rest', notice: { state, why } });

/** What one track asks of a cluster, as if the change had no other. */
export function rolloutDirective(placement: Placement, facts: DeliveryFacts, now: number): Directive {
  const { scopeState } = placement;
  // A superseded edit is not current, but late clusters still get it in the stages that it has passed.
  const { current = scopeState.edit, newest } = scopeState.history;
  const move = nextMove(placement, facts, now);
  const isTargeted = [current, newest].some((rollout) => rollout && isTargetedBy(facts, rollout.spec.revision));
  if (!current || (!isTargeted && !move)) return { do: 'forget' };
  const subject = { placement, facts, current, now };
  if (facts.disabled && !move && !isInFlight(facts)) return disabled(facts);
  return outOfReach(subject) ?? withinReach(subject, move);
}

const disabled = ({ progress }: DeliveryFacts): Directive =>
  progress === 'Failed'
    ? rest('Failed')
    : rest('Disabled', because('Disabled', 'An annotation of the Cluster switches it off here.'));

/** For a cluster that Sluice cannot, or may not, write to. */
function outOfReach(subject: Case): Directive | undefined {
  const {
    placement: { scopeState },
    facts,
    current,
  } = subject;
  if (facts.reachability === 'Unreachable') return unavailable(subject, { state: 'Unreachable' });
  if (facts.reachability === 'Unknown') {
    return rest('Waiting', because('Connecting', 'Sluice has yet to reach the cluster.'));
  }
  if (facts.observeOnly || scopeState.scope.observeOnly) {
    const { revision } = current.spec;
    const intent = facts.selectedBy.includes(revision) ? 'Deliver' : 'Withdraw';
    return { do: 'preview', target: { revision, pass: 0, intent, attempt: 0 } };
  }
  const pause = scopeState.environment.pauseAll() ?? (facts.paused ? clusterPaused(facts) : undefined);
  return pause && paused(subject, pause);
}

function clusterPaused({ pause }: DeliveryFacts): Reason {
  const cause = pause?.reason ? ` (${pause.reason})` : '';
  return because('ClusterPaused', `The cluster is paused${cause}.`, pause?.until);
}

function unavailable({ placement: { scopeState, stage }, facts, current }: Case, notice: DisplayedState): Directive {
  if (isSkipped(facts, current, stage)) return { do: 'rest', notice: { ...notice, state: 'Skipped' } };
  const start = current.status?.stages.find((record) => record.name === stage.name && isOpen(record))?.start;
  const afterMs = returnsByItself(facts) ? undefined : stage.skipUnavailableAfterMs;
  if (start === undefined || afterMs === undefined || whyStopped(scopeState, current)) return { do: 'rest', notice };
  return { do: 'rest', notice, skip: { revision: current.spec.revision, from: Date.parse(start), afterMs } };
}

/** A pause stops writing, not watching: a cluster that has what it should still reports its health. */
function paused(subject: Case, why: Reason): Directive {
  const { placement, facts, current } = subject;
  const { wanted, progress } = facts;
  const pass = placement.scopeState.history.candidate(placement.stage)?.pass ?? wanted?.pass ?? 0;
  const hasIt =
    wanted &&
    placement.scopeState.history.knows(wanted.revision) &&
    progress === 'Finished' &&
    hasReached(facts, current.spec.revision, pass);
  return hasIt ? driving(placement, wanted, 'Never') : unavailable(subject, { state: 'Paused', why });
}

function driving(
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

/** Meanwhile it must not be rendered again, for labels that its revision was never meant for. */
const awaitsWithdrawal = ({ wanted, selectedBy, safePoint, slot }: DeliveryFacts, { target }: Move): boolean =>
  target.intent === 'Withdraw' && safePoint && !slot && !selectedBy.includes(wanted?.revision ?? 0);

function turningTo({ placement: { scopeState, stage }, facts }: Case, { target, urgent, exempt }: Move): Directive {
  // A kill switch or a recovery takes a slot even if none is free. What comes after it must not inherit that one.
  const mayHaveBorrowed = facts.slot && facts.wanted?.intent !== 'Deliver' && target.intent === 'Deliver';
  if (mayHaveBorrowed && scopeState.freeSlots(stage) < 0) return rest('Waiting');
  return { do: 'admit', target, needsSlot: !facts.slot && !urgent, exempt };
}

function withinReach(subject: Case, move: Move | undefined): Directive {
  const { placement, facts } = subject;
  const { wanted } = facts;
  const isFree = move !== undefined && !move.hold;
  // Without its Rollout nobody knows what the target was, so the cluster keeps what it has until a new one comes.
  const isLost = wanted !== undefined && !placement.scopeState.history.knows(wanted.revision);
  if (isFree && (facts.safePoint || isLost)) return turningTo(subject, move);
  if (move?.hold && awaitsWithdrawal(facts, move)) return rest('Waiting', move.hold);
  if (wanted && isInFlight(facts) && !isLost) {
    if (isFree && facts.slot) return driving(placement, wanted, 'UntilSafePointThenGiveWay');
    return awaitingNext(subject, carryOn(subject, wanted), move?.hold);
  }
  return atRest(subject, isLost ? undefined : wanted, move?.hold);
}

/** Nothing is under way. A finished cluster is still watched. */
function atRest(subject: Case, wanted: DeliveryTarget | undefined, hold: Reason | undefined): Directive {
  const { placement, facts } = subject;
  const { progress, refresh } = facts;
  const waiting = hold ? { state: 'Waiting' as const, why: hold } : behind(subject);
  if (isToBeVetted(subject)) return vetting(subject, waiting);
  if (!wanted) return { do: 'rest', notice: waiting ?? { state: 'Waiting', why: notOpen(placement) } };
  if (progress === 'Finished') return driving(placement, wanted, 'Never', waiting ?? heldInPlace(facts));
  return refresh === 'Failed' ? driving(placement, wanted, 'Never') : rest('Failed');
}

function isToBeVetted({ placement, facts, current }: Case): boolean {
  const { wanted, progress, selectedBy } = facts;
  const { revision } = current.spec;
  const isStranded = wanted?.intent === 'Restore' && progress === 'Failed';
  return (
    placement.scopeState.scope.entry !== undefined &&
    selectedBy.includes(revision) &&
    wanted?.revision !== revision &&
    !isAtWork(facts) &&
    !isStranded
  );
}

function vetting({ placement, facts, current, now }: Case, waiting: DisplayedState | undefined): Precheck {
  const { scopeState } = placement;
  const { revision } = current.spec;
  const ms = scopeState.scope.entry?.notice?.announceMs;
  const isBack = scopeState.history.rollbackOf(revision) !== undefined;
  const isDue = !isBack && now >= (announcementTime(scopeState, current) ?? Infinity);
  const why = whyStopped(scopeState, current) ?? lastWait(placement, facts, current, now) ?? notOpen(placement);
  return {
    do: 'vet',
    target: { revision, pass: 0, intent: 'Deliver', attempt: 0 },
    notice: waiting ?? { state: isBack ? 'RolledBack' : 'Waiting', why },
    announce: ms !== undefined && isDue ? { ms, start: earliestStart(scopeState, current) } : undefined,
  };
}

function heldInPlace(facts: DeliveryFacts): DisplayedState | undefined {
  const why = facts.wanted?.intent === 'Deliver' && facts.health === 'Healthy' && heldBySwitch(facts);
  return why ? { state: 'Done', why } : undefined;
}

/** Outdated work that has stopped waits for whatever delays the target that takes its place. */
function awaitingNext({ current }: Case, directive: Directive, hold: Reason | undefined): Directive {
  if (!hold || directive.do !== 'drive' || directive.act !== 'Never') return directive;
  const { revision, intent } = directive.target;
  const isOutdated = revision < current.spec.revision && intent !== 'Restore';
  return isOutdated ? { ...directive, notice: { state: 'Waiting', why: hold } } : directive;
}

/** Unfinished work. While it is held it is still watched, since it may lack nothing but its health. */
function carryOn({ placement, facts, now }: Case, target: DeliveryTarget): Directive {
  const query = {
    scopeState: placement.scopeState,
    facts,
    target,
    impact: facts.impact ?? placement.scopeState.scope.leastImpact,
  };
  const byOperator = operatorHold(placement, facts, target);
  const peersBehind =
    placement.scopeState.scope.inHalves && facts.half !== 'Second' && arePeersBehind(placement, target);
  if (facts.slot) {
    if (byOperator) return driving(placement, target, 'UntilSafePointThenHold');
    if (holdOnWork(query, now))
      return driving(placement, target, facts.exempt ? 'OnlyToCreate' : 'UntilSafePointThenHold');
    return { ...driving(placement, target, 'Freely'), excluded: excludedImpacts(query, now), peersBehind };
  }
  const why =
    byOperator ?? holdOnResuming(placement, facts, target) ?? holdOnReturn(placement, query, peersBehind, now);
  if (!why || !facts.safePoint) return { do: 'admit', target, needsSlot: true, exempt: facts.exempt };
  return driving(placement, target, 'Never', { state: byOperator ? 'Paused' : 'Waiting', why });
}

/** What keeps work that gave up its slot from taking one again, beside its rollout. */
function holdOnReturn(
  placement: Placement,
  query: WindowQuery,
  peersBehind: boolean | undefined,
  now: number,
): Reason | undefined {
  const { exempt, obstacle, half } = query.facts;
  if (peersBehind && half === 'Between') return awaitingPeers(placement);
  return (exempt ? undefined : holdOnStart(query, now)) ?? (obstacle && explainObstacle(obstacle));
}

/** Why the cluster does not have the current revision yet, if it should get it at all. */
function behind({ placement, facts, current, now }: Case): DisplayedState | undefined {
  const { scopeState } = placement;
  const { revision } = current.spec;
  const hasBeenThere = facts.wanted?.undoes === revision || failedRevision(facts, scopeState.history) === revision;
  const hasAllPasses = hasReached(facts, revision, scopeState.scope.phases.length - 1);
  if (hasBeenThere || hasAllPasses || !isTargetedBy(facts, revision)) return undefined;
  if (facts.leftOut && facts.skipped === revision) return { state: 'Skipped', why: leftOut() };
  const stop = whyStopped(scopeState, current);
  // It has what the stage has gone back to, although it never had the revision itself or got here by another way.
  const isBack =
    facts.progress === 'Finished' &&
    scopeState.history.rollbackOf(revision) &&
    scopeState.history.record(current, placement.stage, 0)?.end;
  if (isBack) return { state: 'RolledBack', why: stop };
  const why = stop ?? lastWait(placement, facts, current, now) ?? notOpen(placement);
  return { state: 'Waiting', why };
}

const notOpen = ({ stage }: Placement): Reason =>
  because('StageNotOpen', `Stage ${stage.name} admits it as soon as the process that drives has opened the stage.`);
