// A `targetPath` and its value, which Flux reads as helm reads `--set PATH=VALUE`.
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { parseSetList, typedBySet, unescaped, type ValuePath } from '../../set-flag.ts';

/** Returns the value that a text gives, or undefined if a comma in it starts another assignment. */
export function parseSetValue(given: string): unknown {
  const isQuoted = /^(["']).*\1$/s.test(given);
  const text = isQuoted ? given.replaceAll(/^["']+|["']+$/g, '') : given;
  const type = isQuoted ? String : typedBySet;
  if (text.startsWith('{')) return parseSetList(text)?.map((item) => type(item));
  return text.replaceAll(/\\./gs, '').includes(',') ? undefined : type(unescaped(text));
}

function containerFor(key: string | number | undefined, existing: unknown): Mapping | unknown[] {
  if (typeof key === 'number') return Array.isArray(existing) ? existing : [];
  return isMapping(existing) ? existing : {};
}

/** Sets a value in place, and creates the mappings and lists on the way to it. */
export function assignAt(root: Mapping, path: ValuePath, value: unknown): void {
  let parent: Mapping | unknown[] = root;
  for (const [depth, key] of path.entries()) {
    const next = path[depth + 1];
    const existing: unknown = Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined;
    const child = containerFor(next, existing);
    while (Array.isArray(parent) && parent.length < Number(key)) parent.push(null);
    const set = next === undefined ? value : child;
    Object.defineProperty(parent, key, { value: set, enumerable: true, writable: true, configurable: true });
    parent = child;
  }
}

export const nestedUnder = (path: ValuePath, value: unknown): Mapping =>
  Object(path.reduceRight((inner, key) => ({ [key]: inner }), value));
