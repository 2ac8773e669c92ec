// How a scope with an `entry` earns its start: its clusters are vetted, it is given notice, and each cluster is announced.
import { alwaysOpen } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import { ClusterSet, type Naming } from '../state/cohorts.ts';
import { type DeliveryFacts, isAtWork } from '../state/delivery-facts.ts';
import { hasBegun, stateOf } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** No cluster of the scope has anything to do with the rollout, so nothing waits for it. */
export function hasNoClusters(scopeState: ScopeState, rollout: Rollout): boolean {
  if (!scopeState.scope.entry || hasBegun(rollout) || isWithdrawal(rollout)) return false;
  return scopeState.targetedClusters(rollout.spec.revision).size === 0;
}

/** Nothing is asked of the rollout as the change is written now. */
export function isAside(scopeState: ScopeState, rollout: Rollout): boolean {
  const isWithheld = scopeState.scope.entry?.withheld !== undefined && !hasBegun(rollout) && !isWithdrawal(rollout);
  return isWithheld || hasNoClusters(scopeState, rollout);
}

/** The clusters that have yet to begin the rollout, and are not known to be fit for it. Work under way checks itself. */
export function awaitingPrecheck(scopeState: ScopeState, rollout: Rollout): ClusterSet {
  const awaited = scopeState.steps
    .filter(({ phaseIndex }) => phaseIndex === 0)
    .flatMap((step) => scopeState.tally(rollout, step).of('pending', 'unavailable').cohorts);
  const { revision } = rollout.spec;
  return new ClusterSet(awaited).where(
    (each) => each.selectedBy.includes(revision) && !isAtWork(each) && !isFit(each, revision),
  );
}

const verdictOn = ({ vetting }: DeliveryFacts, revision: number) =>
  vetting?.revision === revision ? vetting.state : undefined;

const isFit = (facts: DeliveryFacts, revision: number): boolean => (verdictOn(facts, revision) ?? 'Unfit') !== 'Unfit';

export const failedPrecheck = (clusters: ClusterSet, { spec }: Rollout): ClusterSet =>
  clusters.where((each) => verdictOn(each, spec.revision) === 'Unfit');

/** Where the scopes of a change stand with one revision. Each scope asks about all the others, so they share one. */
export interface ScopesSummary {
  /** Those, not deferred, that are not known to be fit. No notice is given while there is one. */
  readonly unready: readonly string[];
  /** Those that no later scope waits for. */
  readonly finished: ReadonlySet<string>;
}

export function summarizeScopes(scopeStates: readonly ScopeState[], revision: number): ScopesSummary {
  const unready: string[] = [];
  const finished = new Set<string>();
  for (const scopeState of scopeStates) {
    const { name, entry } = scopeState.scope;
    const rollout = scopeState.history.rollout(revision);
    const isReady =
      entry?.deferred || (rollout && (hasBegun(rollout) || awaitingPrecheck(scopeState, rollout).size === 0));
    if (!isReady) unready.push(name);
    if (rollout && (stateOf(rollout) === 'Done' || hasNoClusters(scopeState, rollout))) finished.add(name);
  }
  return { unready, finished };
}

const unreadyScopes = ({ environment }: ScopeState, { spec }: Rollout) =>
  environment.scopesSummary(spec.revision).unready;

/** When the scope's notice began. It stands once given, until the scope is withheld or starts anew. */
export function noticeOf(scopeState: ScopeState, rollout: Rollout, now: number): string | undefined {
  if (!scopeState.scope.entry?.notice || isWithdrawal(rollout) || hasNoClusters(scopeState, rollout)) return undefined;
  return (
    rollout.status?.noticeGiven ?? (unreadyScopes(scopeState, rollout).length === 0 ? toTimestamp(now) : undefined)
  );
}

export function earliestStart({ scope, environment }: ScopeState, { status }: Rollout): number | undefined {
  const notice = scope.entry?.notice;
  if (!notice || !status?.noticeGiven) return undefined;
  return notice.earliestStart(Date.parse(status.noticeGiven), environment.calendar(notice.policy) ?? alwaysOpen);
}

/** The scopes before this one that have yet to finish the revision. */
export function awaitedScopes({ scope, environment }: ScopeState, { spec }: Rollout): string[] {
  return scope.follows.filter((name) => !environment.scopesSummary(spec.revision).finished.has(name));
}

/** From when the scope's clusters are announced. Undefined while nobody can say when they will start. */
export function announcementTime(scopeState: ScopeState, rollout: Rollout): number | undefined {
  const [start, notice] = [earliestStart(scopeState, rollout), scopeState.scope.entry?.notice];
  if (start === undefined || !notice) return hasBegun(rollout) && notice ? 0 : undefined;
  return hasBegun(rollout) || awaitedScopes(scopeState, rollout).length === 0 ? start - notice.announceMs : undefined;
}

/** What keeps the rollout from starting, in the order in which it will end. */
export function holdsOnEntry(scopeState: ScopeState, rollout: Rollout, now: number, naming: Naming): Reason[] {
  const { entry, name } = scopeState.scope;
  if (!entry || isWithdrawal(rollout)) return [];
  if (entry.withheld) return [entry.withheld];
  if (hasNoClusters(scopeState, rollout))
    return [because('NoClusters', `It starts when it selects a cluster of ${name}.`)];
  return [holdOnVetting(scopeState, rollout, naming), entry.notice && holdOnNotice(scopeState, rollout, now)].flatMap(
    (hold) => hold ?? [],
  );
}

function holdOnVetting(scopeState: ScopeState, rollout: Rollout, naming: Naming): Reason | undefined {
  const unknown = awaitingPrecheck(scopeState, rollout);
  const known = failedPrecheck(unknown, rollout);
  if (known.size > 0) return because('Incompatible', `It starts once ${naming(known)} can take it.`);
  return unknown.size > 0 ? because('Vetting', `It starts once Sluice has checked ${naming(unknown)}.`) : undefined;
}

function holdOnNotice(scopeState: ScopeState, rollout: Rollout, now: number): Reason | undefined {
  const start = earliestStart(scopeState, rollout);
  if (start !== undefined)
    return start > now ? because('NoticePeriod', 'It is scheduled, and starts after its notice.', start) : undefined;
  const others = unreadyScopes(scopeState, rollout).filter((name) => name !== scopeState.scope.name);
  const names = others.length > 0 ? listNames(others, others.length) : scopeState.scope.name;
  return because('NotScheduled', `It is scheduled once these are compatible, or deferred: ${names}.`);
}

/** Keeps a cluster from beginning a revision before it has been vetted and, if that is due, announced. */
export function holdOnAdmission(
  { scope, history }: ScopeState,
  facts: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  // Only the current revision is vetted for. A late cluster that first catches up with an older one checks itself.
  const isCurrent = target.revision === history.current?.spec.revision;
  const isBeginning = isCurrent && target.intent === 'Deliver' && facts.wanted?.revision !== target.revision;
  if (!scope.entry || !isBeginning || isAtWork(facts)) return undefined;
  if (!isFit(facts, target.revision)) return because('Vetting', 'It starts once Sluice has found that it can.');
  return scope.entry.notice && verdictOn(facts, target.revision) !== 'Cleared'
    ? because('Announced', 'It starts once it has been announced for long enough.')
    : undefined;
}
