import { direct } from './direct.ts';
import type { Group } from './roster.ts';
import type { Place } from './track.ts';

/** Every admission is itself a change to the stage, and so brings on the next batch. */
const batch = 32;

function waitingForSlot(place: Place, now: number): Group {
  return place.track.clustersIn(place.stage).where((standing) => {
    const directive = direct(place, standing, now);
    return directive.do === 'admit' && directive.needsSlot;
  });
}

/** Who gets the stage's free slots. They go by name, so that a rollout keeps the order that its plan gave. */
export function nextInLine(place: Place, now: number): string[] {
  const free = Math.min(place.track.freeSlots(place.stage), batch);
  return free > 0 ? waitingForSlot(place, now).first(free, (name) => !place.track.isReserved(name)) : [];
}

export function hasItsTurn(cluster: string, place: Place, now: number): boolean {
  const free = place.track.freeSlots(place.stage);
  return free > 0 && (free >= waitingForSlot(place, now).size || nextInLine(place, now).includes(cluster));
}
