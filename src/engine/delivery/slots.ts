import type { ClusterSet } from '../state/cohorts.ts';
import type { Placement } from '../state/scope-state.ts';
import { directiveFor } from './choose-directive.ts';

/**
 * At most this many clusters are offered a slot at once. Every admission wakes the change, which offers the next ones.
 */
const mostAtOnce = 32;

function waitingForSlot(placement: Placement, now: number): ClusterSet {
  return placement.scopeState.clustersIn(placement.stage).where((facts) => {
    const directive = directiveFor(placement, facts, now);
    return directive.do === 'admit' && directive.needsSlot;
  });
}

const firstByName = (waiting: ClusterSet, { scopeState }: Placement, free: number): string[] =>
  waiting.first(Math.min(free, mostAtOnce), (name) => !scopeState.isReserved(name));

/**
 * Returns the clusters that get the stage's free slots. They go by name, so that a rollout keeps the order of its plan.
 */
export function nextForSlots(placement: Placement, now: number): string[] {
  const free = placement.scopeState.freeSlots(placement.stage);
  return free > 0 ? firstByName(waitingForSlot(placement, now), placement, free) : [];
}

export function getsFreeSlot(cluster: string, placement: Placement, now: number): boolean {
  const free = placement.scopeState.freeSlots(placement.stage);
  if (free <= 0) return false;
  const waiting = waitingForSlot(placement, now);
  return free >= waiting.size || firstByName(waiting, placement, free).includes(cluster);
}
