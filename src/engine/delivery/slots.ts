import type { Group } from '../state/cohorts.ts';
import type { Place } from '../state/scope-state.ts';
import { direct } from './direct.ts';

/** Every admission is itself a change to the stage, and so brings on the next batch. */
const batch = 32;

function waitingForSlot(place: Place, now: number): Group {
  return place.scopeState.clustersIn(place.stage).where((facts) => {
    const directive = direct(place, facts, now);
    return directive.do === 'admit' && directive.needsSlot;
  });
}

const firstOf = (waiting: Group, { scopeState }: Place, free: number): string[] =>
  waiting.first(Math.min(free, batch), (name) => !scopeState.isReserved(name));

/** Who gets the stage's free slots. They go by name, so that a rollout keeps the order that its plan gave. */
export function nextInLine(place: Place, now: number): string[] {
  const free = place.scopeState.freeSlots(place.stage);
  return free > 0 ? firstOf(waitingForSlot(place, now), place, free) : [];
}

export function hasItsTurn(cluster: string, place: Place, now: number): boolean {
  const free = place.scopeState.freeSlots(place.stage);
  if (free <= 0) return false;
  const waiting = waitingForSlot(place, now);
  return free >= waiting.size || firstOf(waiting, place, free).includes(cluster);
}
