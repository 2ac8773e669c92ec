// Finds what a chart generates anew on every rendering, by comparing two renderings of the same input.
import type { RenderedObject } from '../../manifest.ts';
import { byKey, type ObjectPair } from '../../objects/diff/pair.ts';
import { leavesOf, leavesThatDiffer, mapLeaves } from '../../objects/diff/places.ts';

/** Returns the scalars of `some` in whose places `others` have something else. */
export function placesThatDiffer(
  some: readonly RenderedObject[],
  others: readonly RenderedObject[],
  namespace: string,
): Map<string, unknown> {
  const theirs = byKey(others, namespace);
  // An object with a random name has no namesake, and is compared with the one in its position.
  return new Map(
    [...byKey(some, namespace)].flatMap(([key, object], index) =>
      leavesThatDiffer(object, theirs.get(key) ?? others[index], key),
    ),
  );
}

/** Returns the pair with the earlier values in these places, so that they are no difference. */
export function withEarlierValues(pair: ObjectPair, places: ReadonlySet<string>): ObjectPair {
  const { key, before, after } = pair;
  if (!before || !after || ![...places].some((place) => place.startsWith(`${key}/`))) return pair;
  const earlier = leavesOf(before, key);
  const keep = (leaf: unknown, place: string) => (places.has(place) && earlier.has(place) ? earlier.get(place) : leaf);
  return { ...pair, after: mapLeaves(after, key, keep) as RenderedObject };
}

/** Returns the objects that exist already, and have a random value. Hooks are created anew anyway. */
export const regeneratedObjects = (pairs: readonly ObjectPair[], places: ReadonlySet<string>): ObjectPair[] =>
  pairs.filter(
    ({ key, action }) =>
      action === 'Update' && !key.includes('#') && [...places].some((place) => place.startsWith(`${key}/`)),
  );
