import type { Cache } from '../cache/cache.ts';

/** Returns whether a new cluster needs at least one change, and all that it needs are finished and healthy on it. */
export function isOnboarded(cache: Cache, cluster: string, now: number): boolean {
  let needsAny = false;
  for (const view of cache.views()) {
    const context = view.deliveryContext(cluster, now);
    if (!context?.placement.scopeState.scope.onboards || context.directive.do === 'forget') continue;
    const { disabled, progress, health } = context.facts;
    if (disabled) continue;
    if (progress !== 'Finished' || health !== 'Healthy') return false;
    needsAny = true;
  }
  return needsAny;
}
