import type { ChangeKind } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { directiveFor } from '../../engine/delivery/choose-directive.ts';
import { expiredEdit } from '../../engine/edits/retention.ts';
import { nextCalendarChange } from '../../engine/ordering/windows.ts';
import { advanceRollout } from '../../engine/rollout/advance.ts';
import { expiredRollouts } from '../../engine/rollout/retention.ts';
import { isInFlight } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { changeStatusOf, withRolloutConditions } from '../../engine/status/conditions.ts';
import { advanceDegradation } from '../../engine/status/degradation-reports.ts';
import { advanceEnding } from '../../engine/status/ending.ts';
import { layoutProblem } from '../../engine/status/layout-problem.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { AuditEntry } from '../../model/reporting/report.ts';
import { type Change, withdrawalFinalizer } from '../../model/resources/change.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import { isWithdrawal, rolloutType } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import { earliest } from '../../model/values/duration.ts';
import type { Clock } from '../../system/time/clock.ts';
import { releaseEdit } from '../revisions/inputs/edits.ts';
import { RolloutWriter } from '../revisions/rollout-writer.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';
import { rolloutEvents } from './events.ts';
import { failedClusterNames } from './failed-clusters.ts';
import type { ProgressThrottle } from './progress-throttle.ts';

export interface ChangeReconcilerOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
  readonly kind: ChangeKind;
  readonly throttle: ProgressThrottle;
  /** Why the last attempt to open the change's revision failed. */
  readonly obstacle?: Reason;
  /** Queues the Deliveries of a scope for which the rules have something new to do. */
  wakeClusters(scopeState: ScopeState): void;
}

/** Advances a change's rollouts, updates its status and deletes its expired Rollouts. Returns when to do so again. */
export async function reconcileChange(view: ChangeView, options: ChangeReconcilerOptions): Promise<number | undefined> {
  const { cachedClient, clock, kind } = options;
  const { wakeAt, isSettled } = await advanceRollouts(view, options);
  const { change } = view;
  if (!change || !isSettled) return wakeAt;
  if (isWithdrawn(view, clock.now())) {
    await forgetChange(view, change, options);
    return undefined;
  }
  const scopeStates = view.scopeStates();
  const obstacle = layoutProblem(view) ?? options.obstacle;
  // Until its revision is open, the status would claim the new generation for the old revision.
  if (obstacle || !view.needsRevision()) {
    const lastSequence = cachedClient.cache.sequenceOf(change) ?? change.status?.lastSequence;
    await cachedClient.setStatus(kind.type, change, {
      ...changeStatusOf(change, scopeStates, clock.now(), obstacle),
      lastSequence,
      firstSeen: change.status?.firstSeen,
    });
  }
  for (const rollout of scopeStates.flatMap(expiredRollouts)) await cachedClient.delete(rolloutType, rollout);
  const expired = expiredEdit(view.scopeStates());
  if (expired) await releaseEdit(view, expired, new RolloutWriter(options));
  for (const rollout of expired?.rollouts ?? []) await cachedClient.delete(rolloutType, rollout);
  return wakeAt;
}

/**
 * Judges the scopes that are due. It stores at most one new status, since the other rollouts must be judged with it in
 * place. The write queues the change again.
 */
async function advanceRollouts(view: ChangeView, options: ChangeReconcilerOptions) {
  const { cachedClient, recorder, clock, wakeClusters } = options;
  for (const due of view.dueScopes.among(view.scopeStates(), clock.now())) {
    const { update, wakeAt } = judgeScope(view, due, options.throttle, clock.now());
    if (update) {
      const { scopeState, rollout, status } = update;
      await cachedClient.setStatus(rolloutType, rollout, status);
      const withCause = (entry: AuditEntry): AuditEntry =>
        entry.action === 'RolloutHalted' ? { ...entry, clusters: failedClusterNames(view, rollout) } : entry;
      await recorder.record(...rolloutEvents(scopeState, rollout, status).map(withCause));
    }
    wakeClusters(due);
    if (update) return { isSettled: false };
    view.dueScopes.markSettled(due, wakeAt);
  }
  return { wakeAt: earliest(view.dueScopes.next()), isSettled: true };
}

/** Returns the first of the scope's rollouts and edits that needs a new status, or else when to judge them again. */
function judgeScope(view: ChangeView, base: ScopeState, throttle: ProgressThrottle, now: number) {
  let next: number | undefined;
  // A superseded edit comes first, so that its ending is recorded before its successor moves any cluster.
  const rank = ({ history }: ScopeState): number => (history.current ? 1 : 0);
  for (const scopeState of [...base.edits.toReversed(), base].sort((a, b) => rank(a) - rank(b))) {
    next = earliest(next, nextCalendarChange(scopeState, now));
    for (const rollout of scopeState.history.rollouts) {
      const { status: advanced, wakeAt } = advanceRollout(scopeState, rollout, now);
      const { degradation, wakeAt: reviewAt } = advanceDegradation({ view, scopeState, now }, rollout);
      const ending = advanceEnding({ view, scopeState, now }, rollout, advanced);
      const status = withRolloutConditions(rollout, { ...advanced, degradation, ending }, now);
      const isStored = sameJson(status, rollout.status);
      const dueAt = isStored ? undefined : throttle.delayUntil(rollout, status, now);
      if (!isStored && dueAt === undefined) return { update: { scopeState, rollout, status } };
      next = earliest(next, wakeAt, reviewAt, dueAt);
    }
  }
  return { wakeAt: next };
}

function isWithdrawn(view: ChangeView, now: number): boolean {
  if (!view.change?.metadata.deletionTimestamp) return false;
  const scopeStates = view.scopeStates();
  return (
    view.rollouts.size === 0 ||
    (scopeStates.length > 0 && scopeStates.every((scopeState) => hasWithdrawn(scopeState, now)))
  );
}

function hasWithdrawn(scopeState: ScopeState, now: number): boolean {
  const { newest } = scopeState.history;
  if (!newest || !isWithdrawal(newest) || stateOf(newest) !== 'Done') return false;
  return scopeState.scope.stages.every((stage) =>
    scopeState.clustersIn(stage).cohorts.every(({ facts }) => {
      const directive = directiveFor({ scopeState, stage }, facts, now).do;
      const isUnderway = directive === 'admit' || (directive === 'drive' && isInFlight(facts));
      return !isUnderway && (facts.reachability !== 'Unknown' || directive === 'forget');
    }),
  );
}

/**
 * Deletes a withdrawn change's records. Its finalizer goes last, so that after a crash the controller comes back here.
 */
async function forgetChange(
  view: ChangeView,
  change: Change,
  { cachedClient, recorder, kind }: ChangeReconcilerOptions,
): Promise<void> {
  for (const delivery of [...view.deliveries.values()]) await cachedClient.delete(deliveryType, delivery);
  const oldestFirst = [...view.rollouts.values()].sort((a, b) => a.spec.revision - b.spec.revision);
  for (const rollout of oldestFirst) await cachedClient.delete(rolloutType, rollout);
  const finalizers = change.metadata.finalizers?.filter((each) => each !== withdrawalFinalizer);
  if (finalizers?.length === change.metadata.finalizers?.length) return;
  await cachedClient.update(kind.type, { ...change, metadata: { ...change.metadata, finalizers } });
  await recorder.record({ action: 'ChangeWithdrawn', object: view.id });
}
