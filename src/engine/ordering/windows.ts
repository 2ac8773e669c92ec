import type { Availability, Impact } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import type { BusinessTime } from '../kind/scope.ts';
import type { ClusterSet } from '../state/cohorts.ts';
import type { DeliveryFacts } from '../state/delivery-facts.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** What the calendar is asked about. */
export interface WindowQuery {
  readonly scopeState: ScopeState;
  readonly facts: DeliveryFacts;
  readonly target: Pick<DeliveryTarget, 'revision' | 'intent'>;
  /** Default: that of the step at which the work stands, or else the scope's. */
  readonly impact?: Impact;
}

/** Undefined where the calendar has no say: over a cluster without a policy, a rollback or a kill switch. */
function availability({ scopeState, facts, target, impact }: WindowQuery, time: number): Availability | undefined {
  if (facts.policy === undefined || target.intent === 'Restore' || facts.disabled) return undefined;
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
  return answer.state === 'Excluded'
    ? because(
        'InExclusion',
        `Waits for the end of exclusion ${answer.exclusion}, and a window of ${policy}.`,
        answer.until,
      )
    : because('OutsideWindow', `Waits for a window of ${policy} to open.`, answer.until);
}

/** Work starts inside a window. */
export const holdOnStart = (query: WindowQuery, time: number): Reason | undefined =>
  reasonFor(availability(query, time), query.facts.policy);

const upgradeImpacts: readonly Impact[] = ['ControlPlanePatch', 'NodeUpgrade', 'MinorUpgrade'];

/** For a scope whose decisions give their own impact: those that an exclusion holds now. */
export function excludedImpacts(query: WindowQuery, time: number): Impact[] | undefined {
  if (!query.scopeState.scope.leastImpact) return undefined;
  return upgradeImpacts.filter((impact) => availability({ ...query, impact }, time)?.state === 'Excluded');
}

/** Work that has started runs on when its window closes, unless the policy says otherwise or the work has stalled. */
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
 * A new cluster must become ready whatever the hour, so it may be admitted outside a window to be given what it
 * lacks. The driver's decision then shows whether an action only creates; any other waits for the window.
 */
export function isExempt({ scopeState, facts, target }: WindowQuery): boolean {
  const { onboarding, wanted, progress, lastGood } = facts;
  const hasNothingYet = !wanted || (progress !== 'Finished' && lastGood === undefined);
  return onboarding && scopeState.scope.onboards && target.intent === 'Deliver' && hasNothingYet;
}

/** Business days are counted in each calendar that the clusters have, and the longest count holds. */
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

/** When a window or exclusion of any of the track's clusters next begins or ends. */
export function nextCalendarChange(scopeState: ScopeState, now: number): number {
  const policies = new Set(scopeState.clustersIn(...scopeState.scope.stages).cohorts.map(({ facts }) => facts.policy));
  return Math.min(
    ...[...policies].map((policy) => scopeState.environment.calendar(policy)?.nextChange(now) ?? Infinity),
  );
}
