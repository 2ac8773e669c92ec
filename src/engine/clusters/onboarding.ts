import type { Cache } from '../cache/cache.ts';

/** Whether every change that a new cluster needs, of which there is at least one, is finished and healthy on it. */
export function hasAllItNeeds(cache: Cache, cluster: string, now: number): boolean {
  let needsAny = false;
  for (const view of cache.views()) {
    const situation = view.situation(cluster, now);
    if (!situation?.place.scopeState.scope.onboards || situation.directive.do === 'forget') continue;
    const { disabled, progress, health } = situation.facts;
    if (disabled) continue;
    if (progress !== 'Finished' || health !== 'Healthy') return false;
    needsAny = true;
  }
  return needsAny;
}
