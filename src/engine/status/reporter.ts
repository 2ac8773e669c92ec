import type { ReportedCondition } from '../../model/reporting/report.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import type { Rollout, RolloutStatus } from '../../model/resources/rollout.ts';
import type { DeliveryContext } from '../delivery/context.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** Describes progress in the terms of one kind of change, for `status` and the audit log. No rule depends on it. */
export interface StatusReporter {
  /** Returns the conditions to show for a revision's rollout. It is not called for the rollout of an edit. */
  rolloutConditions(scopeState: ScopeState, rollout: Rollout, shown: RolloutStatus): ReportedCondition[];
  /** Returns the conditions to show for one cluster in that rollout. */
  clusterConditions(context: DeliveryContext, shown: DeliveryStatus, now: number): ReportedCondition[];
  /** Returns what the audit log should say of a Delivery's new status, besides what it says for every kind. */
  deliveryEvents(before: DeliveryStatus, after: DeliveryStatus): { action: string; reason: string }[];
}
