import type { World } from './world.ts';

/** Whether every change that a new cluster needs, of which there is at least one, is finished and healthy on it. */
export function hasAllItNeeds(world: World, cluster: string, now: number): boolean {
  const needed = world
    .views()
    .flatMap((view) => view.situation(cluster, now) ?? [])
    .filter(
      ({ place, directive, standing }) => place.track.scope.onboards && directive.do !== 'forget' && !standing.disabled,
    );
  return (
    needed.length > 0 &&
    needed.every(({ standing }) => standing.progress === 'Finished' && standing.health === 'Healthy')
  );
}
