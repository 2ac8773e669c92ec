import type { RenderedObject } from '../../manifest.ts';
import { leavesOf, mapLeaves } from './places.ts';

/** Labels and annotations that change with every version of a chart. A selector is not in `metadata`, and so shows. */
const versionMark = /\/metadata\/(labels|annotations)\/(chart|[\w.-]+\/(chart|version))$/;

/** A digest of other objects, which only makes pods restart when those change. */
const checksumMark = /\/metadata\/annotations\/.*(checksum|hash)/i;

const isNoise = (place: string, leaf: unknown): boolean =>
  versionMark.test(place) || (checksumMark.test(place) && /^([\da-f]{8,}|\[(secret|random).*\])$/.test(String(leaf)));

/** Returns `before` with the version labels and checksums of `after`, so that they are no difference, and their count. */
export function foldNoise(before: RenderedObject, after: RenderedObject): { before: RenderedObject; folded: number } {
  const next = leavesOf(after, '');
  let folded = 0;
  const fold = (leaf: unknown, place: string): unknown => {
    if (!next.has(place) || next.get(place) === leaf || !isNoise(place, next.get(place))) return leaf;
    folded++;
    return next.get(place);
  };
  const result = mapLeaves(before, '', fold) as RenderedObject;
  return { before: result, folded };
}

/** A text that is shorter fits on a line as it is. */
const shortestSpreadJson = 200;

/** Spreads each long JSON text, such as a dashboard, over many lines, so that a diff shows the part that changes. */
export const withJsonSpread = (object: RenderedObject): unknown =>
  mapLeaves(object, '', (leaf) => {
    if (typeof leaf !== 'string' || leaf.length < shortestSpreadJson || !/^[{[].*\n?$/.test(leaf)) return leaf;
    try {
      return JSON.stringify(JSON.parse(leaf), null, 1);
    } catch {
      return leaf;
    }
  });
