import type { Drift } from '../../model/resources/delivery.ts';
import type { Decision } from '../kind/decision.ts';

/** The most drifted objects that a Delivery lists. */
const mostDrifts = 50;

/** Returns the drift to store after a decision. Drift stays listed until the driver has seen that it is gone. */
export function nextDrift(stored: Drift[] | undefined, seen: Decision['drift']): Drift[] | undefined {
  if (!seen) return stored;
  const known = seen.isComplete ? seen.found : [...(stored ?? []), ...seen.found];
  const byObject = new Map(known.map((each) => [each.object, each]));
  const all = [...byObject.values()].sort((a, b) => (a.object < b.object ? -1 : 1));
  return all.length > 0 ? all.slice(0, mostDrifts) : undefined;
}
