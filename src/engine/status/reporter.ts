import type { ReportedCondition } from '../../model/reporting/report.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';
import type { Rollout, RolloutStatus } from '../../model/resources/rollout.ts';
import type { DeliveryContext } from '../cache/change-view.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** Tells progress in the terms of one kind of change, for readers. No rule asks it. */
export interface Narrator {
  ofRollout(scopeState: ScopeState, rollout: Rollout, shown: RolloutStatus): ReportedCondition[];
  ofCluster(context: DeliveryContext, shown: DeliveryStatus, now: number): ReportedCondition[];
}
