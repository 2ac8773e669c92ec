// Keeps a Rollout's `status.degradation`, which turns degraded clusters that come and go into few notifications.
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Degradation, Rollout } from '../../model/resources/rollout.ts';
import { type ChangeView, deliveryStatusIn } from '../cache/change-view.ts';
import type { ScopeState } from '../state/scope-state.ts';
import { type Degraded, degradedIn } from './degraded-clusters.ts';

/** How long no cluster must be degraded before the degradation ends. A cluster that flaps does not end it. */
const recoveryMs = 10 * 60_000;
/** The least time between two reports of one degradation. */
const reportIntervalMs = 60 * 60_000;
const mostNamed = 5;

interface DegradationInput {
  readonly view: ChangeView;
  readonly scopeState: ScopeState;
  readonly now: number;
}

interface DegradationUpdate {
  readonly degradation: Degradation | undefined;
  readonly wakeAt?: number;
}

/** Returns the record of degradation that the rollout should have now. */
export function advanceDegradation(input: DegradationInput, rollout: Rollout): DegradationUpdate {
  const before = rollout.status?.degradation;
  const ongoing = before?.end ? undefined : before;
  const degraded = degradedIn(input.scopeState, rollout.spec.revision);
  if (degraded.all.size > 0) return whileDegraded(input, ongoing ?? { start: toTimestamp(input.now) }, degraded);
  return ongoing ? whileClear(input, ongoing, rollout) : { degradation: before };
}

/** Returns when to report. A failure is reported at once, and ill health once it has outlasted the change's timeout. */
function reportTime(
  { scopeState }: DegradationInput,
  { start, report }: Degradation,
  { all, failed }: Degraded,
): number | undefined {
  if (report) return all.size > report.count ? Date.parse(report.time) + reportIntervalMs : undefined;
  return Date.parse(start) + (failed.size > 0 ? 0 : Math.min(scopeState.scope.maxLapseMs, recoveryMs));
}

function whileDegraded(input: DegradationInput, ongoing: Degradation, degraded: Degraded): DegradationUpdate {
  const { view, scopeState, now } = input;
  const degradation = { ...ongoing, clearSince: undefined };
  const dueAt = reportTime(input, ongoing, degraded);
  if (dueAt === undefined || now < dueAt) return { degradation, wakeAt: dueAt };
  const clusters = degraded.all.first(mostNamed);
  const first = deliveryStatusIn(view, scopeState, clusters[0]);
  const hasFailed = degraded.failed.first(1)[0] === clusters[0];
  const { message } = (hasFailed && !first?.work?.refresh && first?.failure) || first?.note || {};
  const report = { time: toTimestamp(now), count: degraded.all.size, clusters, message };
  return { degradation: { ...degradation, report } };
}

function whileClear({ view, now }: DegradationInput, ongoing: Degradation, { spec }: Rollout): DegradationUpdate {
  // A cluster that can no longer be read, or is trying again, has not recovered.
  const isInDoubt = ongoing.report?.clusters.some((cluster) => {
    const { wanted, work } = view.deliveries.get(cluster)?.status ?? {};
    return wanted?.revision === spec.revision && work?.health === 'Unknown';
  });
  if (isInDoubt) return { degradation: { ...ongoing, clearSince: undefined } };
  const clearSince = ongoing.clearSince ?? toTimestamp(now);
  const endsAt = Date.parse(clearSince) + recoveryMs;
  if (now < endsAt) return { degradation: { ...ongoing, clearSince }, wakeAt: endsAt };
  return { degradation: ongoing.report && { ...ongoing, clearSince, end: toTimestamp(now) } };
}
