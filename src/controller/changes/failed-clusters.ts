import type { ChangeView } from '../../engine/cache/change-view.ts';
import { statusForEdit } from '../../engine/edits/record.ts';
import { isEdit, type Rollout } from '../../model/resources/rollout.ts';

/** The most clusters that one audit event names. Each failed cluster has an event of its own too. */
const mostClusters = 100;

/** Returns the clusters on which a rollout has failed, for an audit event that belongs in their logs too. */
export function failedClusterNames(view: ChangeView, rollout: Rollout): string[] | undefined {
  const { revision, scope } = rollout.spec;
  const scopeState = view.scopeStates().find((each) => each.scope.name === scope);
  const failed = [...(scopeState?.clustersIn(...scopeState.scope.stages) ?? [])].filter((name) => {
    const status = view.deliveries.get(name)?.status;
    return status && statusForEdit(isEdit(rollout) ? revision : undefined, status).failure?.revision === revision;
  });
  return failed.length > 0 ? failed.sort().slice(0, mostClusters) : undefined;
}
