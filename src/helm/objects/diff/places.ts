// A place names one scalar of one object, such as `apps/Deployment/web/app/spec/replicas`.
import { isMapping } from '../../../model/values/merge.ts';

/**
 * Maps each scalar, with its place. A list's items are identified by their names where they have them, so that one
 * added above does not move the others' places.
 */
export function mapLeaves(value: unknown, place: string, change: (leaf: unknown, place: string) => unknown): unknown {
  if (Array.isArray(value))
    return value.map((item, index) => mapLeaves(item, `${place}/${Object(item).name ?? index}`, change));
  if (!isMapping(value)) return change(value, place);
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, mapLeaves(part, `${place}/${key}`, change)]),
  );
}

/** Returns the scalars of a value by their places, which all start with `root`. */
export function leavesOf(value: unknown, root: string): Map<string, unknown> {
  const leaves = new Map<string, unknown>();
  mapLeaves(value, root, (leaf, place) => leaves.set(place, leaf));
  return leaves;
}

/** Returns the scalars of `one` that `other` lacks, or in whose place it has another value. */
export function leavesThatDiffer(one: unknown, other: unknown, root: string): [place: string, leaf: unknown][] {
  const theirs = leavesOf(other, root);
  return [...leavesOf(one, root)].filter(([place, leaf]) => theirs.get(place) !== leaf);
}
