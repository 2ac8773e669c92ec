import type { ApiRollout, ApiStage } from '../../api/types.ts';

export const hasEnded = ({ state }: ApiRollout): boolean =>
  ['Done', 'Cancelled', 'RolledBack', 'Superseded'].includes(state);

/** Returns the first stage that the rollout has not passed. A Disabled or Behind stage has passed. */
export const currentStageOf = ({ stages }: ApiRollout): ApiStage | undefined =>
  stages.find(({ state }) => !['Done', 'Disabled', 'Behind'].includes(state));

export function phasesOf({ stages }: ApiRollout): { name: string; stages: ApiStage[] }[] {
  const names = [...new Set(stages.map(({ pass }) => pass))];
  return names.map((name) => ({ name, stages: stages.filter(({ pass }) => pass === name) }));
}

/**
 * Hides the stages that have no cluster, which a rollout with several phases still goes through. If the current stage
 * is hidden, its hold is shown on the next visible stage.
 */
export function withoutEmptyStages(rollout: ApiRollout): ApiRollout {
  const isShown = ({ count, state }: ApiStage) => count > 0 || state === 'Blocked' || state === 'AwaitingApproval';
  const stages = rollout.stages.filter(isShown);
  const current = currentStageOf(rollout);
  if (phasesOf(rollout).length < 2 || stages.length === 0) return rollout;
  if (!current || isShown(current)) return { ...rollout, stages };
  const { reason, message, until } = current;
  const next = currentStageOf({ ...rollout, stages });
  return { ...rollout, stages: stages.map((each) => (each === next ? { ...each, reason, message, until } : each)) };
}

/** Returns when the stage's soak ends, or undefined while the soak is not running. */
export const soakEndOf = ({ reason, until }: ApiStage): string | undefined =>
  reason === 'Soaking' ? until : undefined;
