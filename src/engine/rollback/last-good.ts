import { baselineRevision, type DeliveryStatus } from '../../model/resources/delivery.ts';
import { rollsBackWholeScope } from '../kind/policies.ts';
import type { Placement } from '../state/scope-state.ts';

/**
 * Returns the last good revision to store when a cluster is admitted to another target. The revision that the cluster
 * leaves becomes its last good one if that revision has passed the stage, or is healthy here and has not halted.
 */
export function nextLastGood(
  { wanted, work, applied, lastGood, failure }: DeliveryStatus,
  { scopeState, stage }: Placement,
): number | undefined {
  if (!wanted || applied !== wanted.revision || failure?.revision === applied) return lastGood;
  if (wanted.intent === 'Withdraw') return undefined;
  const rollout = scopeState.history.rollout(applied);
  if (!rollout) return applied === baselineRevision ? applied : undefined;
  if (wanted.intent === 'Restore') return applied;
  if (scopeState.history.rollbackOf(applied)) return lastGood;
  // A rollback of the whole scope goes back past every revision that can be undone.
  if (rollsBackWholeScope(scopeState.scope) && !scopeState.history.isIrreversible(rollout)) return lastGood;
  const isSound = work?.health === 'Healthy' && (!rollout.status?.halt || lastGood === undefined);
  return isSound || scopeState.history.hasPassed(rollout, stage) ? applied : lastGood;
}
