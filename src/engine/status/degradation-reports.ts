// The record that turns degraded clusters, which come and go, into few reports: see `degradation` in model/rollout.ts.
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

interface Subject {
  readonly view: ChangeView;
  readonly scopeState: ScopeState;
  readonly now: number;
}

interface Advance {
  readonly degradation: Degradation | undefined;
  readonly wakeAt?: number;
}

/** The record that the rollout should have now. */
export function advanceDegradation(subject: Subject, rollout: Rollout): Advance {
  const before = rollout.status?.degradation;
  const ongoing = before?.end ? undefined : before;
  const degraded = degradedIn(subject.scopeState, rollout.spec.revision);
  if (degraded.all.size > 0) return whileDegraded(subject, ongoing ?? { start: toTimestamp(subject.now) }, degraded);
  return ongoing ? whileClear(subject, ongoing, rollout) : { degradation: before };
}

/** A failure is reported at once, and ill health once it has outlasted the change's timeout. */
function reportTime(
  { scopeState }: Subject,
  { start, report }: Degradation,
  { all, failed }: Degraded,
): number | undefined {
  if (report) return all.size > report.count ? Date.parse(report.time) + reportIntervalMs : undefined;
  return Date.parse(start) + (failed.size > 0 ? 0 : Math.min(scopeState.scope.maxLapseMs, recoveryMs));
}

function whileDegraded(subject: Subject, ongoing: Degradation, degraded: Degraded): Advance {
  const { view, scopeState, now } = subject;
  const degradation = { ...ongoing, clearSince: undefined };
  const dueAt = reportTime(subject, ongoing, degraded);
  if (dueAt === undefined || now < dueAt) return { degradation, wakeAt: dueAt };
  const clusters = degraded.all.first(mostNamed);
  const first = deliveryStatusIn(view, scopeState, clusters[0]);
  const hasFailed = degraded.failed.first(1)[0] === clusters[0];
  const { message } = (hasFailed && !first?.work?.refresh && first?.failure) || first?.note || {};
  const report = { time: toTimestamp(now), count: degraded.all.size, clusters, message };
  return { degradation: { ...degradation, report } };
}

function whileClear({ view, now }: Subject, ongoing: Degradation, { spec }: Rollout): Advance {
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
