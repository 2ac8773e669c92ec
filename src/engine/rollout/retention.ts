import type { Rollout } from '../../model/resources/rollout.ts';
import { hasEnded } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** How many of the newest revisions are kept whatever became of them, and so can be rolled back to. */
export const keptRevisions = 10;

/**
 * Lists the old rollouts that can be deleted: no stage has passed them last, and no cluster has or could return to
 * them.
 */
export function expiredRollouts(scopeState: ScopeState): Rollout[] {
  const { history, scope } = scopeState;
  const old = history.rollouts.slice(0, -keptRevisions);
  if (old.length === 0) return [];
  const needed = [
    ...history.rollouts.slice(-keptRevisions).map(({ spec }) => spec.revision),
    ...scope.stages.map((stage) => history.passed(stage)?.revision),
    ...scopeState
      .clustersIn(...scope.stages)
      .cohorts.flatMap(({ facts: { wanted, lastGood, failure } }) => [
        wanted?.revision,
        wanted?.undoes,
        lastGood,
        failure?.revision,
      ]),
  ];
  // A revision that was rolled back would count again if the Rollout that holds its rollback were deleted.
  const revoking = needed.map((revision) => (revision ? history.rollbackOf(revision)?.spec.revision : undefined));
  const kept = new Set([...needed, ...revoking]);
  return old.filter((rollout) => hasEnded(rollout) && !kept.has(rollout.spec.revision));
}
