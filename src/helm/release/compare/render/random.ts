// Finds what a chart generates anew on every rendering, by comparing two renderings of the same input.
import type { RenderedObject } from '../../../manifest.ts';
import { shortestPassword } from '../../../objects/diff/mask.ts';
import { byPairKey, type ObjectPair } from '../../../objects/diff/pair.ts';
import { leavesOf, leavesThatDiffer, mapLeaves } from '../../../objects/diff/places.ts';

/** Returns the scalars of `some` in whose places `others` have something else. */
export function placesThatDiffer(
  some: readonly RenderedObject[],
  others: readonly RenderedObject[],
  namespace: string,
): Map<string, unknown> {
  const theirs = byPairKey(others, namespace);
  return new Map(
    [...byPairKey(some, namespace)].flatMap(([key, object], index) => {
      // An object with a random name has no namesake, and is compared with the one in its position.
      const other = theirs.get(key) ?? (others[index]?.kind === object.kind ? others[index] : undefined);
      return other ? leavesThatDiffer(object, other, key) : [];
    }),
  );
}

const nameWithin = '/metadata/name';

/**
 * Takes the scalars in which a release's objects differ from a rendering without the cluster. Returns the places of those
 * that may have a generated password, or one that `lookup` has read, in whatever form.
 */
export const placesOfGenerated = (differing: ReadonlyMap<string, unknown>): string[] =>
  [...differing].flatMap(([place, leaf]) =>
    String(leaf).length >= shortestPassword && !place.endsWith(nameWithin) && !place.endsWith('/apiVersion')
      ? place
      : [],
  );

/** A random name is that of no real object, so its last part is not shown. */
export function withRandomNameMarked(pair: ObjectPair, random: ReadonlySet<string>): ObjectPair {
  if (!random.has(pair.key + nameWithin)) return pair;
  return { ...pair, name: { ...pair.name, name: pair.name.name.replace(/[^-.]*$/, '[random]') } };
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
