import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** JSON with sorted keys, so that equal values give equal text. */
export const canonicalJson = (value: unknown): string => stringify(value) ?? 'null';

export const sameJson = (a: unknown, b: unknown): boolean => a === b || canonicalJson(a) === canonicalJson(b);

export const digestOf = (bytes: Uint8Array | string): string =>
  `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

export const digestOfJson = (value: unknown): string => digestOf(canonicalJson(value));

/** A readable name of at most 53 characters that differs for any two different lists of parts. */
export function generatedName(...parts: (string | number)[]): string {
  const readable = parts
    .join('-')
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, '-')
    .slice(0, 42)
    .replace(/-$/, '');
  return `${readable}-${digestOfJson(parts).slice(-10)}`;
}
