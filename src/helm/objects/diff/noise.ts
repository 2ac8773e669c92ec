import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import type { RenderedObject } from '../../manifest.ts';
import { mapLeaves } from './places.ts';

/** These labels and annotations change with every version of a chart. A selector is not in `metadata`, and so shows. */
const isVersionMark = (key: string): boolean => /^(chart|[\w.-]+\/(chart|version))$/.test(key);

/** A digest of other objects only makes pods restart when those change. */
const isChecksum = (key: string, value: unknown): boolean =>
  /checksum|hash/i.test(key) && /^([\da-f]{8,}|\[(secret|random).*\])$/.test(String(value));

/** Returns `before` with the version labels and checksums of `after`, so that they are no difference, and their count. */
export function foldNoise(before: RenderedObject, after: RenderedObject): { before: RenderedObject; folded: number } {
  let folded = 0;
  const foldMarks = (old: Mapping, next: Mapping): Mapping | undefined => {
    const noise = Object.entries({ ...old, ...next }).filter(
      ([key, value]) => old[key] !== next[key] && (isVersionMark(key) || isChecksum(key, value)),
    );
    folded += noise.length;
    const marks = { ...old, ...Object.fromEntries(noise.map(([key]) => [key, next[key]])) };
    return Object.values(marks).some((value) => value !== undefined) ? marks : undefined;
  };
  const visit = (old: unknown, next: unknown, key: string): unknown => {
    if (Array.isArray(old) && Array.isArray(next)) return old.map((item, index) => visit(item, next[index], ''));
    if (!isMapping(old) || !isMapping(next)) return old;
    const fields = Object.entries(old).map(([field, part]) => [field, visit(part, next[field], field)]);
    const marks = (key === 'metadata' ? ['labels', 'annotations'] : [])
      .filter((field) => !sameJson(old[field], next[field]))
      .map((field) => [field, foldMarks(Object(old[field]), Object(next[field]))]);
    return Object.fromEntries([...fields, ...marks]);
  };
  const result = visit(before, after, '') as RenderedObject;
  return { before: result, folded };
}

/** A text that is shorter fits on a line as it is. */
const shortestSpreadJson = 200;

/** Spreads each long JSON text, such as a dashboard, over many lines, so that a diff shows the part that changes. */
export const withJsonSpread = (object: RenderedObject): unknown =>
  mapLeaves(object, '', (leaf) => {
    if (typeof leaf !== 'string' || leaf.length < shortestSpreadJson || !/^[{[].*\n?$/.test(leaf)) return leaf;
    try {
      return JSON.stringify(JSON.parse(leaf), null, 2);
    } catch {
      return leaf;
    }
  });
