// Reads a path and a value as helm reads `--set PATH=VALUE`. Flux, Argo CD and helmfile all pass values that way.
import { isMapping } from '../model/values/merge.ts';

export type ValuePath = readonly (string | number)[];

/** helm refuses a larger index. */
const maxIndex = 65_536;

export const unescaped = (text: string): string => text.replaceAll(/\\(.?)/gs, '$1');

/** Splits `a.b\.c[0]` into `a`, `b.c` and 0. Returns undefined if it is not such a path. */
export function parseValuePath(text: string): ValuePath | undefined {
  const key = /(?:[^.[,=\\]|\\.)+/.source;
  if (!new RegExp(`^${key}(?:\\.${key}|\\[\\d+\\])*$`, 's').test(text)) return undefined;
  const path = Array.from(text.matchAll(new RegExp(`\\[(\\d+)\\]|${key}`, 'gs')), ([part, index]) =>
    index === undefined ? unescaped(part) : Number(index),
  );
  return path.some((part) => typeof part === 'number' && part > maxIndex) ? undefined : path;
}

/**
 * Gives text the type that `--set` gives it. Unlike in YAML, `1.5`, `010` and `yes` stay text. So does an integer that
 * JSON would round.
 */
export function typedBySet(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|[1-9]\d*|[-+]\d+)$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : text;
}

/** Returns the items of a list such as `{a,b}`, or undefined if the text is none. */
export function parseSetList(text: string): string[] | undefined {
  const items = /^\{((?:\\.|[^\\}])*)\}$/s.exec(text)?.[1];
  if (items === undefined) return undefined;
  return Array.from(`${items},`.matchAll(/((?:\\.|[^\\,])*),/gs), ([, item = '']) => unescaped(item));
}

/** Returns `target` with a value at a path. As in helm, a list that is too short is filled with nulls. */
export function withValueAt(target: unknown, [key, ...rest]: ValuePath, value: unknown): unknown {
  if (key === undefined) return value;
  if (typeof key === 'string') {
    const mapping = isMapping(target) ? target : {};
    return { ...mapping, [key]: withValueAt(Object.hasOwn(mapping, key) ? mapping[key] : undefined, rest, value) };
  }
  const list: unknown[] = Array.isArray(target) ? target : [];
  return Array.from({ length: Math.max(list.length, key + 1) }, (_, index) =>
    index === key ? withValueAt(list[index], rest, value) : (list[index] ?? null),
  );
}
