import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryState, Target } from '../../model/resources/delivery.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { heldBySwitch } from '../ordering/dependencies.ts';
import { type Errand, excludedImpacts, holdOnStart, holdOnWork } from '../ordering/windows.ts';
import { announcementTime, earliestStart } from '../policies/entry.ts';
import { lastWait, stoppage } from '../rollout/waits.ts';
import { explainObstacle } from '../state/cluster-locks.ts';
import {
  failedRevision,
  hasReached,
  isAtWork,
  isInFlight,
  isSkipped,
  returnsByItself,
  type DeliveryFacts,
  takesPart,
} from '../state/delivery-facts.ts';
import { isOpen } from '../state/rollout-history.ts';
import type { Place } from '../state/scope-state.ts';
import {
  arePeersBehind,
  awaitingPeers,
  holdOnResuming,
  leftOut,
  type Move,
  nextMove,
  operatorHold,
} from './admission.ts';
import type { Directive, Drive, Notice, Vet } from './directive.ts';

/** One cluster at one moment, with the rollout that may move it forward. */
interface Case {
  readonly place: Place;
  readonly facts: DeliveryFacts;
  readonly current: Rollout;
  readonly now: number;
}

const rest = (state: DeliveryState, why?: Reason): Directive => ({ do: 'rest', notice: { state, why } });

/** What one track asks of a cluster, as if the change had no other. */
export function directForRollout(place: Place, facts: DeliveryFacts, now: number): Directive {
  const { scopeState } = place;
  // A superseded edit is not current, but late clusters still get it in the stages that it has passed.
  const { current = scopeState.edit, newest } = scopeState.history;
  const move = nextMove(place, facts, now);
  const concerned = [current, newest].some((rollout) => rollout && takesPart(facts, rollout.spec.revision));
  if (!current || (!concerned && !move)) return { do: 'forget' };
  const subject = { place, facts, current, now };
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
    place: { scopeState },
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
  const pause = scopeState.surroundings.pauseAll() ?? (facts.paused ? clusterPaused(facts) : undefined);
  return pause && paused(subject, pause);
}

function clusterPaused({ pause }: DeliveryFacts): Reason {
  const cause = pause?.reason ? ` (${pause.reason})` : '';
  return because('ClusterPaused', `The cluster is paused${cause}.`, pause?.until);
}

function unavailable({ place: { scopeState, stage }, facts, current }: Case, notice: Notice): Directive {
  if (isSkipped(facts, current, stage)) return { do: 'rest', notice: { ...notice, state: 'Skipped' } };
  const start = current.status?.stages.find((record) => record.name === stage.name && isOpen(record))?.start;
  const afterMs = returnsByItself(facts) ? undefined : stage.skipUnavailableAfterMs;
  if (start === undefined || afterMs === undefined || stoppage(scopeState, current)) return { do: 'rest', notice };
  return { do: 'rest', notice, skip: { revision: current.spec.revision, from: Date.parse(start), afterMs } };
}

/** A pause stops writing, not watching: a cluster that has what it should still reports its health. */
function paused(subject: Case, why: Reason): Directive {
  const { place, facts, current } = subject;
  const { wanted, progress } = facts;
  const pass = place.scopeState.history.candidate(place.stage)?.pass ?? wanted?.pass ?? 0;
  const hasIt =
    wanted &&
    place.scopeState.history.knows(wanted.revision) &&
    progress === 'Finished' &&
    hasReached(facts, current.spec.revision, pass);
  return hasIt ? driving(place, wanted, 'Never') : unavailable(subject, { state: 'Paused', why });
}

function driving({ scopeState: { history }, stage }: Place, target: Target, act: Drive['act'], notice?: Notice): Drive {
  const rollout = history.rollout(target.revision);
  const isJudged = rollout !== undefined && target.intent !== 'Restore' && !rollout.spec.cancelled;
  const onTrial = isJudged && !history.hasPassed(rollout, stage, target.pass) && !history.revocationOf(target.revision);
  const isGated = onTrial && target.intent === 'Deliver' && !history.scope.passes[target.pass]?.withoutSoak;
  const end = rollout && history.record(rollout, stage, target.pass)?.soak?.end;
  const soakEnds = end ? [end] : undefined;
  return { do: 'drive', target, onTrial, gates: isGated ? stage.gates : [], soakEnds, act, notice };
}

/** Meanwhile it must not be rendered again, for labels that its revision was never meant for. */
const awaitsWithdrawal = ({ wanted, selectedBy, safePoint, slot }: DeliveryFacts, { target }: Move): boolean =>
  target.intent === 'Withdraw' && safePoint && !slot && !selectedBy.includes(wanted?.revision ?? 0);

function turningTo({ place: { scopeState, stage }, facts }: Case, { target, urgent, exempt }: Move): Directive {
  // A kill switch or a recovery takes a slot even if none is free. What comes after it must not inherit that one.
  const mayHaveBorrowed = facts.slot && facts.wanted?.intent !== 'Deliver' && target.intent === 'Deliver';
  if (mayHaveBorrowed && scopeState.freeSlots(stage) < 0) return rest('Waiting');
  return { do: 'admit', target, needsSlot: !facts.slot && !urgent, exempt };
}

function withinReach(subject: Case, move: Move | undefined): Directive {
  const { place, facts } = subject;
  const { wanted } = facts;
  const isFree = move !== undefined && !move.hold;
  // Without its Rollout nobody knows what the target was, so the cluster keeps what it has until a new one comes.
  const isLost = wanted !== undefined && !place.scopeState.history.knows(wanted.revision);
  if (isFree && (facts.safePoint || isLost)) return turningTo(subject, move);
  if (move?.hold && awaitsWithdrawal(facts, move)) return rest('Waiting', move.hold);
  if (wanted && isInFlight(facts) && !isLost) {
    if (isFree && facts.slot) return driving(place, wanted, 'UntilSafePointThenGiveWay');
    return awaitingNext(subject, carryOn(subject, wanted), move?.hold);
  }
  return atRest(subject, isLost ? undefined : wanted, move?.hold);
}

/** Nothing is under way. A finished cluster is still watched. */
function atRest(subject: Case, wanted: Target | undefined, hold: Reason | undefined): Directive {
  const { place, facts } = subject;
  const { progress, refresh } = facts;
  const waiting = hold ? { state: 'Waiting' as const, why: hold } : behind(subject);
  if (isToBeVetted(subject)) return vetting(subject, waiting);
  if (!wanted) return { do: 'rest', notice: waiting ?? { state: 'Waiting', why: notOpen(place) } };
  if (progress === 'Finished') return driving(place, wanted, 'Never', waiting ?? heldInPlace(facts));
  return refresh === 'Failed' ? driving(place, wanted, 'Never') : rest('Failed');
}

function isToBeVetted({ place, facts, current }: Case): boolean {
  const { wanted, progress, selectedBy } = facts;
  const { revision } = current.spec;
  const isStranded = wanted?.intent === 'Restore' && progress === 'Failed';
  return (
    place.scopeState.scope.entry !== undefined &&
    selectedBy.includes(revision) &&
    wanted?.revision !== revision &&
    !isAtWork(facts) &&
    !isStranded
  );
}

function vetting({ place, facts, current, now }: Case, waiting: Notice | undefined): Vet {
  const { scopeState } = place;
  const { revision } = current.spec;
  const ms = scopeState.scope.entry?.notice?.announceMs;
  const isBack = scopeState.history.revocationOf(revision) !== undefined;
  const isDue = !isBack && now >= (announcementTime(scopeState, current) ?? Infinity);
  const why = stoppage(scopeState, current) ?? lastWait(place, facts, current, now) ?? notOpen(place);
  return {
    do: 'vet',
    target: { revision, pass: 0, intent: 'Deliver', attempt: 0 },
    notice: waiting ?? { state: isBack ? 'RolledBack' : 'Waiting', why },
    announce: ms !== undefined && isDue ? { ms, start: earliestStart(scopeState, current) } : undefined,
  };
}

function heldInPlace(facts: DeliveryFacts): Notice | undefined {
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
function carryOn({ place, facts, now }: Case, target: Target): Directive {
  const errand = { scopeState: place.scopeState, facts, target, impact: facts.impact ?? place.scopeState.scope.leastImpact };
  const byOperator = operatorHold(place, facts, target);
  const peersBehind = place.scopeState.scope.inHalves && facts.half !== 'Second' && arePeersBehind(place, target);
  if (facts.slot) {
    if (byOperator) return driving(place, target, 'UntilSafePointThenHold');
    if (holdOnWork(errand, now))
      return driving(place, target, facts.exempt ? 'OnlyToCreate' : 'UntilSafePointThenHold');
    return { ...driving(place, target, 'Freely'), excluded: excludedImpacts(errand, now), peersBehind };
  }
  const why = byOperator ?? holdOnResuming(place, facts, target) ?? holdOnReturn(place, errand, peersBehind, now);
  if (!why || !facts.safePoint) return { do: 'admit', target, needsSlot: true, exempt: facts.exempt };
  return driving(place, target, 'Never', { state: byOperator ? 'Paused' : 'Waiting', why });
}

/** What keeps work that gave up its slot from taking one again, beside its rollout. */
function holdOnReturn(place: Place, errand: Errand, peersBehind: boolean | undefined, now: number): Reason | undefined {
  const { exempt, obstacle, half } = errand.facts;
  if (peersBehind && half === 'Between') return awaitingPeers(place);
  return (exempt ? undefined : holdOnStart(errand, now)) ?? (obstacle && explainObstacle(obstacle));
}

/** Why the cluster does not have the current revision yet, if it should get it at all. */
function behind({ place, facts, current, now }: Case): Notice | undefined {
  const { scopeState } = place;
  const { revision } = current.spec;
  const hasBeenThere = facts.wanted?.undoes === revision || failedRevision(facts, scopeState.history) === revision;
  const hasAllPasses = hasReached(facts, revision, scopeState.scope.passes.length - 1);
  if (hasBeenThere || hasAllPasses || !takesPart(facts, revision)) return undefined;
  if (facts.leftOut && facts.skipped === revision) return { state: 'Skipped', why: leftOut() };
  const stop = stoppage(scopeState, current);
  // It has what the stage has gone back to, although it never had the revision itself or got here by another way.
  const isBack =
    facts.progress === 'Finished' &&
    scopeState.history.revocationOf(revision) &&
    scopeState.history.record(current, place.stage, 0)?.end;
  if (isBack) return { state: 'RolledBack', why: stop };
  const why = stop ?? lastWait(place, facts, current, now) ?? notOpen(place);
  return { state: 'Waiting', why };
}

const notOpen = ({ stage }: Place): Reason =>
  because('StageNotOpen', `Stage ${stage.name} admits it as soon as the process that drives has opened the stage.`);
