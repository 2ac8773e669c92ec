// Reads field paths as rules write them: spec.servers[].tls, metadata.annotations["*.istio.io/*"], proxy*Port.

import type { FieldPath } from '../../../../model/resources/resource.ts';
import { isMapping } from '../../../../model/values/merge.ts';

const word = '[\\w*-]+';
const quoted = '\\["[^"]+"\\]';
export const pathPattern = new RegExp(`^(${word}|${quoted})(\\.${word}|${quoted}|\\[\\])*$`);

export const eachItem = '[]';

/** Returns the keys of a valid path, with `eachItem` where it goes into a list. */
export const pathStepsOf = (path: string): string[] =>
  [...path.matchAll(/\["([^"]+)"\]|\[\]|[\w*-]+/g)].map(([step, key]) => key ?? step);

/** Returns whether a text equals a pattern in which `*` stands for any run of characters. It never backtracks. */
export function matchesGlob(text: string, pattern: string): boolean {
  if (!pattern.includes('*')) return text === pattern;
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop() ?? '';
  let from = first.length;
  for (const part of middle) {
    const at = text.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && from <= text.length - last.length;
}

export interface PathMatch {
  readonly path: FieldPath;
  readonly value: unknown;
}

/** Istio reads both spellings of a protobuf field. */
const camelCase = (key: string): string => key.replaceAll(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

const isSet = ({ value }: PathMatch): boolean =>
  value !== undefined && value !== null && !(Array.isArray(value) && value.length === 0);

function within({ path, value }: PathMatch, step: string): PathMatch[] {
  if (Array.isArray(value)) {
    const items = value.map((item, index) => ({ path: [...path, index], value: item }));
    // A path that leaves out [] still means each item, where it would otherwise never match.
    return step === eachItem
      ? items
      : items.filter((item) => isMapping(item.value)).flatMap((item) => within(item, step));
  }
  if (!isMapping(value)) return [];
  const keys = Object.keys(value).filter((key) => matchesGlob(key, step) || matchesGlob(camelCase(key), step));
  return keys.map((key) => ({ path: [...path, key], value: value[key] }));
}

/** Returns every value that is set at a path. */
export const valuesAtPath = (value: unknown, steps: readonly string[]): PathMatch[] =>
  steps
    .reduce<PathMatch[]>((found, step) => found.flatMap((each) => within(each, step)), [{ path: [], value }])
    .filter(isSet);
