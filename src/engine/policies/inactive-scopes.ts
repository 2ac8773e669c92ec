// The `optional` and `withheld` policies, under which a scope may have a Rollout and yet nothing to do.

import { isWithdrawal, type Rollout } from '../../model/resources/rollout.ts';
import { hasBegun } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** Returns whether the scope is optional and the rollout has no cluster in it, so that nothing waits for the rollout. */
export function hasNoClusters(scopeState: ScopeState, rollout: Rollout): boolean {
  if (!scopeState.scope.optional || hasBegun(rollout) || isWithdrawal(rollout)) return false;
  return scopeState.targetedClusters(rollout.spec.revision).size === 0;
}

/** Returns whether the change, as it is written now, asks nothing of this rollout. This is stored as `status.aside`. */
export function isInactive(scopeState: ScopeState, rollout: Rollout): boolean {
  const isWithheld = scopeState.scope.withheld !== undefined && !hasBegun(rollout) && !isWithdrawal(rollout);
  return isWithheld || hasNoClusters(scopeState, rollout);
}
