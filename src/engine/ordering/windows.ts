// Applies a cluster's maintenance windows and exclusions to its work.
import type { Availability, Impact } from '../../calendar/calendar.ts';
import { impacts } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import type { BusinessTime } from '../kind/scope.ts';
import type { ClusterSet } from '../state/cohorts.ts';
import { type DeliveryFacts, isImmediateReturn } from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** One piece of work about which the cluster's calendar is asked. */
export interface WindowQuery {
  readonly scopeState: ScopeState;
  readonly facts: DeliveryFacts;
  readonly target: Pick<DeliveryTarget, 'revision' | 'intent'>;
  /** The default is the impact of the work's present step, or else the scope's. */
  readonly impact?: Impact;
}

/**
 * Asks the calendar. Returns undefined where it has no say: for a cluster without a policy, a rollback, a kill
 * switch, or a return from one that an operator has asked for at once.
 */
function availability({ scopeState, facts, target, impact }: WindowQuery, time: number): Availability | undefined {
  if (facts.policy === undefined || target.intent === 'Restore' || facts.disabled) return undefined;
  if (isImmediateReturn(facts, target)) return undefined;
  const expedite = scopeState.history.rollout(target.revision)?.spec.expedite;
  const question = {
    impact: impact ?? facts.impact ?? scopeState.scope.impact,
    ignoreWindows: expedite !== undefined,
    ignoreExclusions: expedite?.ignoreExclusions,
  };
  return scopeState.environment.calendar(facts.policy)?.at(time, question) ?? { state: 'Closed' };
}

function reasonFor(answer: Availability | undefined, policy: string | undefined): Reason | undefined {
  if (!answer || answer.state === 'Open') return undefined;
  const window = `a maintenance window of policy ${policy} to open`;
  if (answer.state === 'Excluded')
    return because('InExclusion', `Waiting for exclusion ${answer.exclusion} to end and ${window}.`, answer.until);
  const delay = answer.delayedBy === undefined ? '' : ` The next one starts during exclusion ${answer.delayedBy}.`;
  return because('OutsideWindow', `Waiting for ${window}.${delay}`, answer.until);
}

/** Returns why work may not start at `time`: no window is open, or an exclusion applies. */
export const holdOnStart = (query: WindowQuery, time: number): Reason | undefined =>
  reasonFor(availability(query, time), query.facts.policy);

/** Lists the impacts that an exclusion holds at `time`. Returns undefined unless the scope has `impactPerStep`. */
export function excludedImpacts(query: WindowQuery, time: number): Impact[] | undefined {
  if (!query.scopeState.scope.impactPerStep) return undefined;
  return impacts.filter((impact) => availability({ ...query, impact }, time)?.state === 'Excluded');
}

/**
 * Returns why work that has started must stop. An exclusion always stops it. A window that closes does so only if the
 * policy says `onClose: Pause`, or if the work has stalled.
 */
export function holdOnWork(query: WindowQuery, time: number): Reason | undefined {
  const { scopeState, facts } = query;
  const answer = availability(query, time);
  const pausesOnClose =
    facts.policy !== undefined && scopeState.environment.calendar(facts.policy)?.onClose === 'Pause';
  const stopsOnClose = facts.progress === 'Stalled' ? scopeState.scope.onFailure !== 'Stall' : pausesOnClose;
  const stops = answer?.state === 'Excluded' || stopsOnClose || facts.exempt;
  return stops ? reasonFor(answer, facts.policy) : undefined;
}

/**
 * Returns whether the cluster may be admitted outside a window. A new cluster must become ready whatever the hour, so
 * it is given what it lacks. The driver's decision then shows whether an action only creates; any other action waits
 * for the window.
 */
export function isExempt({ scopeState, facts, target }: WindowQuery): boolean {
  const { onboarding, wanted, progress, lastGood } = facts;
  const hasNothingYet = !wanted || (progress !== 'Finished' && lastGood === undefined);
  return onboarding && scopeState.scope.onboards === true && target.intent === 'Deliver' && hasNothingYet;
}

/**
 * Returns a length of business time in milliseconds. It is counted in each of the clusters' calendars, and the longest
 * count holds.
 */
export function businessLength(
  scopeState: ScopeState,
  clusters: ClusterSet,
  { businessDays, ms }: BusinessTime,
  start: number,
): number {
  if (businessDays === 0) return ms;
  const policies = new Set(clusters.cohorts.map(({ facts }) => facts.policy));
  const ends = [...policies].map(
    (policy) => scopeState.environment.calendar(policy)?.addBusinessDays(start, businessDays) ?? start,
  );
  return Math.max(start, ...ends) - start + ms;
}

/** Returns when a window or an exclusion of any of the scope's clusters next begins or ends. */
export function nextCalendarChange(scopeState: ScopeState, now: number): number {
  const policies = new Set(scopeState.clustersIn(...scopeState.scope.stages).cohorts.map(({ facts }) => facts.policy));
  return Math.min(
    ...[...policies].map((policy) => scopeState.environment.calendar(policy)?.nextChange(now) ?? Infinity),
  );
}
