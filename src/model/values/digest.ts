import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** Returns JSON with sorted keys, so that equal values give equal text. */
export const canonicalJson = (value: unknown): string => stringify(value) ?? 'null';

const isPlain = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Returns whether no value of another type has the same JSON as this one. A Date and undefined do share theirs. */
const isBasic = (value: unknown): boolean => typeof value === 'string' || typeof value === 'boolean' || isPlain(value);

/**
 * Returns whether `canonicalJson` would give the same text, without writing any. The controller asks this all the time.
 */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (isPlain(a) && isPlain(b)) return sameFields(a, b);
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  return !(isBasic(a) && isBasic(b)) && canonicalJson(a) === canonicalJson(b);
}

function sameFields(a: Record<string, unknown>, b: Record<string, unknown>): boolean {
  let unmatched = 0;
  for (const key in b) if (b[key] !== undefined) unmatched++;
  for (const key in a) {
    if (a[key] === undefined) continue;
    if (b[key] === undefined || !Object.hasOwn(b, key) || !sameJson(a[key], b[key])) return false;
    unmatched--;
  }
  return unmatched === 0;
}

export const digestOf = (bytes: Uint8Array | string): string =>
  `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

export const digestOfJson = (value: unknown): string => digestOf(canonicalJson(value));

/** Returns a readable name of at most 53 characters, which differs for any two different lists of parts. */
export function generatedName(...parts: (string | number)[]): string {
  const readable = parts
    .join('-')
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, '-')
    .slice(0, 42)
    .replace(/-$/, '');
  return `${readable}-${digestOfJson(parts).slice(-10)}`;
}
