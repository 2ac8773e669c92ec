import type { Assumptions } from '../../engine/forecast/assumptions.ts';
import type { ChangeComparison } from './comparison.ts';

/** Tells the forecast in how many steps each cluster gets a change. */
export function stepCountsOf(differences: ChangeComparison['differences']): Assumptions['stepsOf'] {
  const counts = new Map<string, number>();
  for (const { change, clusters, steps = 1 } of differences)
    for (const key of clusters.map((name) => `${change}/${name}`))
      counts.set(key, Math.max(steps, counts.get(key) ?? 1));
  return (change, name) => counts.get(`${change}/${name}`);
}
