// What `status`, `why` and the dashboard say of one cluster under one change.
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { rolloutHalted } from '../../engine/rollout/waits.ts';
import { isInFlight, isInstalled } from '../../engine/state/delivery-facts.ts';
import { displayedStateOf, withDisplayedState } from '../../engine/status/delivery-state.ts';
import { reasonOf } from '../../model/reporting/reason.ts';
import type { Absence, ClusterReport } from '../../model/reporting/report.ts';
import type { DeliveryState, DeliveryWork } from '../../model/resources/delivery.ts';

/** Returns the cluster's progress. `withHealth` adds what has gone wrong since. */
export function clusterReportOf(view: ChangeView, context: DeliveryContext, now: number): ClusterReport {
  const { scopeState } = context.placement;
  const reporter = scopeState.edit ? undefined : view.kind?.reporter;
  const { state, why } = displayedStateOf(context);
  const { units = [], failedContainers } = context.status;
  const { start, end } = workToShow(context, state) ?? {};
  const { current } = scopeState.history;
  // A Delivery sends its reader to `sluice status` for the cause of a halt. A report shows that cause itself.
  const isHalted = current && why?.reason === 'RolloutHalted';
  const { reason, message, until } = reasonOf(isHalted ? rolloutHalted(scopeState, current) : why);
  return {
    name: context.cluster.member.name,
    state,
    absence: absenceOf(context),
    revision: revisionOn(context),
    start,
    end,
    reason,
    message,
    until,
    conditions: reporter?.clusterConditions(context, withDisplayedState(context), now),
    units,
    hasLogs: failedContainers?.some(({ logSecret }) => logSecret) || undefined,
  };
}

/** Returns the cluster's last work if that is what its state is about. */
function workToShow({ status, facts, placement }: DeliveryContext, state: DeliveryState): DeliveryWork | undefined {
  if (state === 'Waiting') return undefined;
  const revision = placement.scopeState.history.current?.spec.revision;
  const { wanted, work } = status;
  if (state === 'RolledBack') return wanted?.intent === 'Restore' ? work : undefined;
  if (!['Paused', 'Unreachable', 'Skipped'].includes(state)) return work;
  const isForRollout = wanted?.revision === revision || wanted?.undoes === revision;
  return isForRollout && isInFlight(facts) ? work : undefined;
}

/** Returns the highest number among the cluster's revision and the edits that it has. */
export function revisionOn({ status: { wanted, edits = [] }, facts }: DeliveryContext): number | undefined {
  // A kill switch has taken this revision off. A revision that is itself a withdrawal selects no cluster.
  if (!wanted || (!isInstalled(facts) && facts.selectedBy.includes(wanted.revision))) return undefined;
  const present = edits.flatMap((edit) => (edit.wanted?.intent === 'Deliver' ? edit.revision : []));
  return Math.max(wanted.revision, ...present);
}

function absenceOf({ facts: own, status: { units = [], note }, placement }: DeliveryContext): Absence | undefined {
  const facts = own.whole ?? own;
  const isWithdrawn = facts.wanted !== undefined && !isInstalled(facts);
  if (isWithdrawn && note?.reason === 'LeftInPlace') return 'LeftRunning';
  if (!placement.scopeState.scope.onboards || units.some(({ state }) => state !== 'Absent')) return undefined;
  if (isWithdrawn || units.length > 0) return 'NotInstalled';
  return facts.wanted ? undefined : 'NotDelivered';
}

/** Puts ill health or drift in place of the state of a cluster that is watched, and has no work under way. */
export function withHealth<Report extends Omit<ClusterReport, 'name'>>(
  report: Report,
  { directive, status: { work, note } }: DeliveryContext,
): Report {
  const isAtRest = ['Done', 'Waiting', 'RolledBack', 'Paused'].includes(report.state) && work?.progress === 'Finished';
  if (!isAtRest || directive.do !== 'drive') return report;
  if (work.health === 'Unhealthy') return { ...report, state: 'Unhealthy', ...reasonOf(note) };
  const isDrifted = ['Done', 'Waiting'].includes(report.state) && note?.reason === 'Drifted';
  return isDrifted ? { ...report, state: 'Drifted', ...reasonOf(note) } : report;
}
