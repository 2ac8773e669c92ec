import type { ApiRollout } from '../../api/types.ts';
import type { FindingItem } from '../../components/status/finding-list.tsx';

/**
 * Returns the conditions of a rollout or cluster as findings. Only some kinds of change report any. Details that equal
 * `shownNearby` are left out.
 */
export const conditionsOf = (
  { conditions = [] }: Pick<ApiRollout, 'conditions'>,
  shownNearby?: string,
): FindingItem[] =>
  conditions.map(({ details, ...condition }) => ({ ...condition, message: details === shownNearby ? '' : details }));
