import type { ClusterSet } from '../state/cohorts.ts';
import type { Placement } from '../state/scope-state.ts';
import { directiveFor } from './choose-directive.ts';

/** Every admission is itself a change to the stage, and so brings on the next batch. */
const batch = 32;

function waitingForSlot(placement: Placement, now: number): ClusterSet {
  return placement.scopeState.clustersIn(placement.stage).where((facts) => {
    const directive = directiveFor(placement, facts, now);
    return directive.do === 'admit' && directive.needsSlot;
  });
}

const firstOf = (waiting: ClusterSet, { scopeState }: Placement, free: number): string[] =>
  waiting.first(Math.min(free, batch), (name) => !scopeState.isReserved(name));

/** Who gets the stage's free slots. They go by name, so that a rollout keeps the order that its plan gave. */
export function nextForSlots(placement: Placement, now: number): string[] {
  const free = placement.scopeState.freeSlots(placement.stage);
  return free > 0 ? firstOf(waitingForSlot(placement, now), placement, free) : [];
}

export function getsFreeSlot(cluster: string, placement: Placement, now: number): boolean {
  const free = placement.scopeState.freeSlots(placement.stage);
  if (free <= 0) return false;
  const waiting = waitingForSlot(placement, now);
  return free >= waiting.size || firstOf(waiting, placement, free).includes(cluster);
}
