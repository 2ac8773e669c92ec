// Reads a parameter as helm reads the `--set` that Argo CD makes of it.
import { isMapping } from '../../../model/values/merge.ts';

export type ValuePath = readonly (string | number)[];

/** helm refuses a larger index. */
const maxIndex = 65_536;

const unescaped = (text: string): string => text.replaceAll(/\\(.?)/gs, '$1');

/** Parses a name such as `a.b\.c[0].d`. Returns undefined if it is not one. */
export function parseValuePath(name: string): ValuePath | undefined {
  const key = '(?:[^.[,=\\\\]|\\\\.)+';
  if (!new RegExp(`^${key}(?:\\[\\d+\\])*(?:\\.${key}(?:\\[\\d+\\])*)*$`, 's').test(name)) return undefined;
  const path = Array.from(name.matchAll(new RegExp(`\\[(\\d+)\\]|${key}`, 'gs')), ([text, index]) =>
    index === undefined ? unescaped(text) : Number(index),
  );
  return path.some((part) => typeof part === 'number' && part > maxIndex) ? undefined : path;
}

/** Gives text the type that `--set` gives it. Unlike in YAML, `1.5`, `010` and `yes` stay text. */
export function typedBySet(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|[1-9]\d*|[-+]\d+)$/.test(text) && BigInt(text) === BigInt.asIntN(64, BigInt(text)) ? Number(text) : text;
}

/**
 * Returns a parameter's value, with `type` applied to each text. Argo CD escapes commas, except in a list such as
 * `{a,b}`. Returns undefined for a value that helm would read as more than one.
 */
export function parseSetValue(text: string, type: (text: string) => unknown): unknown {
  const item = '(?:[^,}\\\\]|\\\\.)*';
  if (!text.startsWith('{')) return /(?<!\\)(\\\\)+,/.test(text) ? undefined : type(unescaped(text));
  if (!new RegExp(`^\\{${item}(?:,${item})*\\}$`, 's').test(text)) return undefined;
  return Array.from(text.slice(1).matchAll(new RegExp(`(${item})[,}]`, 'gs')), ([, each = '']) =>
    type(unescaped(each)),
  );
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
