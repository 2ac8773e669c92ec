import type { Rollout } from '../../model/resources/rollout.ts';
import { hasEnded } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';

/** How many of the newest revisions are kept whatever became of them, and so can be rolled back to. */
export const keptRevisions = 10;

/** The old rollouts that nothing rests on: no stage has passed them last, and no cluster has or could return to them. */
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
  // Without the rollout that holds its rollback, a revoked revision would count again.
  const revoking = needed.map((revision) => (revision ? history.rollbackOf(revision)?.spec.revision : undefined));
  const kept = new Set([...needed, ...revoking]);
  return old.filter((rollout) => hasEnded(rollout) && !kept.has(rollout.spec.revision));
}
