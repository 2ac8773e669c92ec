// The `schedule` policy: a scope is given notice once all scopes are ready, and each cluster is announced before its work.

import { alwaysOpen } from '../../calendar/calendar.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Announcement, DeliveryTarget } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import type { Precheck } from '../delivery/directive.ts';
import type { Scope } from '../kind/scope.ts';
import { holdsOnScopes, namesIfFew } from '../ordering/scopes.ts';
import { holdOnStart } from '../ordering/windows.ts';
import type { DeliveryFacts } from '../state/delivery-facts.ts';
import { hasBegun } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';
import { hasNoClusters } from './inactive-scopes.ts';
import { precheckStateOf } from './precheck.ts';

const unreadyScopes = ({ environment }: ScopeState, { spec }: Rollout) =>
  environment.scopesSummary(spec.revision).unready;

/** Returns when the rollout's notice period began. Notice stays given until the rollout is rolled back. */
export function noticeGivenAt(scopeState: ScopeState, rollout: Rollout, now: number): string | undefined {
  if (!scopeState.scope.schedule || isWithdrawal(rollout) || hasNoClusters(scopeState, rollout)) return undefined;
  const isReady = (): boolean => unreadyScopes(scopeState, rollout).size === 0;
  return rollout.status?.noticeGiven ?? (isReady() ? toTimestamp(now) : undefined);
}

/** Returns when the notice period ends, or undefined if no notice has been given. */
export function earliestStart(
  { scope: { schedule }, environment }: ScopeState,
  { status }: Rollout,
): number | undefined {
  if (!schedule || !status?.noticeGiven) return undefined;
  return schedule.earliestStart(Date.parse(status.noticeGiven), environment.calendar(schedule.policy) ?? alwaysOpen);
}

/** Returns the time from which the scope's clusters are announced, or undefined while their start is unknown. */
export function announcementTime(scopeState: ScopeState, rollout: Rollout): number | undefined {
  const { schedule } = scopeState.scope;
  if (!schedule) return undefined;
  const start = earliestStart(scopeState, rollout);
  if (start === undefined) return hasBegun(rollout) ? 0 : undefined;
  return hasBegun(rollout) || holdsOnScopes(scopeState, rollout).length === 0 ? start - schedule.announceMs : undefined;
}

/** Returns why the rollout must wait: it has not been given notice, or its notice period is running. */
export function holdOnSchedule(scopeState: ScopeState, rollout: Rollout, now: number): Reason | undefined {
  const { schedule, name } = scopeState.scope;
  if (!schedule) return undefined;
  const start = earliestStart(scopeState, rollout);
  if (start !== undefined)
    return start > now
      ? because('NoticePeriod', 'The rollout is scheduled, and starts when its notice period ends.', start)
      : undefined;
  const others = namesIfFew(unreadyScopes(scopeState, rollout))?.filter((other) => other !== name);
  return because(
    'NotScheduled',
    others
      ? `Not scheduled until these fleets pass the preflight check or are deferred: ${others.join(', ') || name}.`
      : `Not scheduled until every fleet passes the preflight check or is deferred. To see which have not: sluice status ${scopeState.change}`,
  );
}

/** Returns why one cluster must wait before it begins `target`: it has not been announced for long enough. */
export const holdOnAnnouncement = (scope: Scope, facts: DeliveryFacts, target: DeliveryTarget): Reason | undefined =>
  scope.schedule && precheckStateOf(facts, target.revision) !== 'Cleared'
    ? because('Announced', "Waiting for this cluster's advance notice period to end.")
    : undefined;

/** Returns the announcement that the cluster would get now, or undefined if none is due. */
export function announcementOf(
  { scopeState }: Placement,
  facts: DeliveryFacts,
  { announce, target }: Precheck,
  now: number,
): Announcement | undefined {
  if (!announce) return undefined;
  const clears = now + announce.ms;
  const soonest = Math.max(clears, announce.start ?? 0);
  const closed = holdOnStart({ scopeState, facts, target }, soonest);
  const start = closed?.until ?? toTimestamp(soonest);
  const window = facts.policy === undefined ? '' : `, in a maintenance window of policy ${facts.policy}`;
  const why = because('Announced', `Work starts at ${start} or later${window}.`, Date.parse(start));
  return { clears: toTimestamp(clears), why };
}
