import type { Drift } from '../../../model/resources/delivery.ts';
import { objectTitleOf } from '../spec/names.ts';
import type { ObservedObject } from '../spec/observed.ts';

export const hasDrifted = ({ found, mayBeAbsent }: ObservedObject): boolean =>
  found ? found.edits.length > 0 : !mayBeAbsent;

function firstFew(texts: readonly string[], maxNamed: number, separator: string): string {
  return (
    texts.slice(0, maxNamed).join(separator) +
    (texts.length > maxNamed ? `${separator}and ${texts.length - maxNamed} more` : '')
  );
}

export function describeEdits({ found }: ObservedObject, mostFields = 3): string {
  if (!found) return 'deleted';
  const editors = [...new Set(found.edits.flatMap(({ by }) => by || []))];
  return `edited${editors.length > 0 ? ` by ${editors.join(' and ')}` : ''} at ${firstFew(
    found.edits.map(({ path }) => path),
    mostFields,
    ', ',
  )}`;
}

export const describeDrift = (drifted: readonly ObservedObject[]): string =>
  firstFew(
    drifted.map((each) => `${objectTitleOf(each.object)} was ${describeEdits(each)}`),
    3,
    '; ',
  );

/** Lists the objects that have drifted. It names their fields, and never a value. */
export const driftsOf = (objects: readonly ObservedObject[]): Drift[] =>
  objects.filter(hasDrifted).map((each) => ({ object: objectTitleOf(each.object), how: describeEdits(each, 10) }));
