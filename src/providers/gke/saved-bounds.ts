// GKE replaces all of a pool's nodes when the pool's labels change, so a pool's bounds are saved in a label of its
// cluster.
import { savedBoundsTag } from '../saved-bounds.ts';
import type { GkeCluster, GkeNodePool, PoolAutoscaling } from './account.ts';

const labelOf = (pool: string): string => `${savedBoundsTag}-${pool}`;

/** Returns text such as `zonal-1-3-balanced` or `total-1-9-any`. */
export function formatGkeBounds({ autoscaling }: GkeNodePool): string | undefined {
  if (!autoscaling?.enabled) return undefined;
  const { minNodeCount, maxNodeCount, totalMinNodeCount, totalMaxNodeCount, locationPolicy } = autoscaling;
  const bounds = totalMaxNodeCount
    ? ['total', totalMinNodeCount ?? 0, totalMaxNodeCount]
    : ['zonal', minNodeCount ?? 0, maxNodeCount ?? 0];
  return [...bounds, ...(locationPolicy ? [locationPolicy] : [])].join('-').toLowerCase();
}

/** Returns the settings that a pool had before Sluice turned its autoscaling off. */
export function savedAutoscalingOf(pool: string, { resourceLabels }: GkeCluster): PoolAutoscaling | undefined {
  const [, scope, min, max, policy] =
    /^(zonal|total)-(\d+)-(\d+)(?:-(\w+))?$/.exec(resourceLabels?.[labelOf(pool)] ?? '') ?? [];
  if (!scope) return undefined;
  const bounds =
    scope === 'total'
      ? { totalMinNodeCount: Number(min), totalMaxNodeCount: Number(max) }
      : { minNodeCount: Number(min), maxNodeCount: Number(max) };
  return { enabled: true, ...bounds, locationPolicy: policy?.toUpperCase() as PoolAutoscaling['locationPolicy'] };
}

/**
 * Returns the cluster's labels with a pool's saved bounds set or removed, or undefined if the labels would not change.
 */
export function labelsWithSavedBounds(
  pool: string,
  record: string | undefined,
  { resourceLabels }: GkeCluster,
): Record<string, string> | undefined {
  const { [labelOf(pool)]: present, ...others } = resourceLabels ?? {};
  if (present === record) return undefined;
  return record === undefined ? others : { ...others, [labelOf(pool)]: record };
}
