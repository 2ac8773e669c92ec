// A `targetPath` and its value, which Flux reads as helm reads `--set PATH=VALUE`.
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { integerIn } from '../../../yaml/index.ts';

export type ValuePath = readonly (string | number)[];

const unescaped = (text: string): string => text.replaceAll(/\\(.)/gs, '$1');

/** Splits `a.b\.c[0]` into `a`, `b.c` and 0. Returns undefined if it is not such a path. */
export function parseTargetPath(text: string): ValuePath | undefined {
  const key = /(?:\\.|[^.[\\=,])+/.source;
  const index = /\[\d{1,4}\]/.source;
  if (!new RegExp(`^${key}(?:\\.${key}|${index})*$`).test(text)) return undefined;
  return Array.from(text.matchAll(new RegExp(`${index}|${key}`, 'g')), ([part]) =>
    part.startsWith('[') ? Number(part.slice(1, -1)) : unescaped(part),
  );
}

function typed(text: string): unknown {
  const words: Record<string, unknown> = { true: true, false: false, null: null };
  if (Object.hasOwn(words, text.toLowerCase())) return words[text.toLowerCase()];
  return /^(0|[-+]\d+|[1-9]\d*)$/.test(text) && integerIn(text) !== undefined ? Number(text) : text;
}

/** Returns the value that a text gives, or undefined if a comma in it starts another assignment. */
export function parseSetValue(given: string): unknown {
  const isQuoted = /^(["']).*\1$/s.test(given);
  const text = isQuoted ? given.replaceAll(/^["']+|["']+$/g, '') : given;
  const scalar = (item: string): unknown => (isQuoted ? unescaped(item) : typed(unescaped(item)));
  const list = /^\{((?:\\.|[^\\}])*)\}$/s.exec(text)?.[1];
  if (list !== undefined)
    return Array.from(`${list},`.matchAll(/((?:\\.|[^\\,])*),/gs), ([, item = '']) => scalar(item));
  return text.startsWith('{') || text.replaceAll(/\\./gs, '').includes(',') ? undefined : scalar(text);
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
