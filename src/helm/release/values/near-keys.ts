import { distance } from 'fastest-levenshtein';
import { isMapping } from '../../../model/values/merge.ts';
import { type KeyPath, type KeyTree, knows, unknownKeys } from './key-tree.ts';

export interface UnknownKey {
  readonly path: KeyPath;
  readonly value: unknown;
}

/** Case and separators do not count, so that `image.tag`, `imageTag` and `image_tag` are the same. */
const lettersOf = (path: KeyPath): string => path.join('').toLowerCase().replace(/[._-]/g, '');

/** Two swapped letters are one slip of the fingers, but two edits to Levenshtein. */
function slipsBetween(a: string, b: string): number {
  if (Math.abs(a.length - b.length) > 3) return Infinity;
  const edits = distance(a, b);
  return edits === 2 && [...a].sort().join() === [...b].sort().join() ? 1 : edits;
}

/** Returns whether leaving keys out of `long` gives `short`. */
function isPartOf(short: KeyPath, long: KeyPath): boolean {
  return long.reduce((matched, key) => matched + Number(key === short[matched]), 0) === short.length;
}

function costOfName(written: string, known: string, isNew: boolean): number {
  const slips = slipsBetween(written, known);
  if (slips === 1) return 1;
  if (slips <= Math.min(3, written.length / 5)) return 2 + slips;
  return isNew && (known.includes(written) || written.includes(known)) ? 3 : Infinity;
}

/** Returns how far a known key is from the one that was written, or Infinity if it is hardly the one that was meant. */
function costOf(written: KeyPath, known: KeyPath, isNew: boolean): number {
  if (lettersOf(written) === lettersOf(known)) return 0;
  const [name, knownName] = [lettersOf(written.slice(-1)), lettersOf(known.slice(-1))];
  const [parent, knownParent] = [written.slice(0, -1), known.slice(0, -1)];
  const levels = Math.abs(parent.length - knownParent.length);
  const isAboveOrBelow = isPartOf(parent, knownParent) || isPartOf(knownParent, parent);
  if (levels === 0 && isAboveOrBelow) return costOfName(name, knownName, isNew);
  if (name !== knownName) return Infinity;
  if (isNew && isAboveOrBelow) return 1 + levels / 10;
  // Nearly every component has this key, so that of another component says nothing.
  if (name === 'enabled') return Infinity;
  if (isNew) return 2;
  return isAboveOrBelow && levels <= 2 ? 1 + levels : Infinity;
}

/**
 * Returns the keys that the user may have meant: up to three that are equally near. If the version before had the
 * written key, pass its keys as `before`. A key that is new since then is preferred, as the place that it moved to.
 */
export function nearKeys({ path, value }: UnknownKey, tree: KeyTree, before?: KeyTree): KeyPath[] {
  const hasNeedlessLevel = isNeedlessLevel({ path, value }, tree);
  const ranked = tree.list().flatMap((known) => {
    if (costOf(path, known.path, true) === Infinity) return [];
    const cost = costOf(path, known.path, before !== undefined && !knows(before, known.path));
    const misfits = isMapping(value) ? unknownKeys(value, [known.tree], known.path).length : 0;
    if (misfits > 0 && hasNeedlessLevel) return [];
    const penalty = (misfits > 0 ? 0.5 : 0) + (known.tree.isDeclared ? 0 : 0.25);
    return cost === Infinity ? [] : [{ path: known.path, cost: cost + penalty }];
  });
  const least = ranked.reduce((lowest, { cost }) => Math.min(lowest, cost), Infinity);
  const nearest = ranked.filter(({ cost }) => cost === least);
  return nearest.length <= 3 ? nearest.map((each) => each.path) : [];
}

/** Returns whether the chart knows the keys inside this one a level further up, as when values come from a parent chart. */
export function isNeedlessLevel({ path, value }: UnknownKey, tree: KeyTree): boolean {
  const keys = isMapping(value) ? Object.keys(value) : [];
  return keys.some((key) => key !== 'enabled') && keys.every((key) => knows(tree, [...path.slice(0, -1), key]));
}
