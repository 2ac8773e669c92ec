import { z } from 'zod';
import { InvalidInput } from '../reporting/errors.ts';

const units = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

const elapsed = /(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,8})s)?/.source;
const pattern = new RegExp(`^(?=.)${elapsed}$`);
const hint = 'must be a duration such as 90s, 15m, 4h30m or 2d';

export const duration = z.string({ error: hint }).regex(pattern, hint);

export const positiveDuration = duration.refine((text) => /[1-9]/.test(text), 'must be longer than zero');

/** Returns the schema of a duration from zero up to `longest`. */
export const durationWithin = (longest: string, base = duration) =>
  base.refine(
    (text) => !pattern.test(text) || parseDuration(text) <= parseDuration(longest),
    `must be at most ${longest}`,
  );

export const durationUpTo = (longest: string) => durationWithin(longest, positiveDuration);

/** Returns the milliseconds in a text that `duration` accepts. */
export function parseDuration(text: string): number {
  const match = pattern.exec(text);
  if (!match) throw new RangeError(`"${text}" ${hint}`);
  return units.reduce((total, [, size], index) => total + Number(match[index + 1] ?? 0) * size, 0);
}

const businessPattern = new RegExp(`^(?=.)(?:(\\d{1,3})bd)?(${elapsed})$`);
const businessHint = 'must be a duration such as 90s, 15m, 4h30m or 2d, or 6bd for business days';

export const businessDuration = z.string({ error: businessHint }).regex(businessPattern, businessHint);

/** Splits a text that `businessDuration` accepts, such as `2bd4h`, into its two parts. */
export function splitBusinessDuration(text: string): { businessDays: number; ms: number } {
  const match = businessPattern.exec(text);
  if (!match) throw new RangeError(`"${text}" ${businessHint}`);
  return { businessDays: Number(match[1] ?? 0), ms: match[2] ? parseDuration(match[2]) : 0 };
}

/** Formats a duration as `parseDuration` reads it, rounded up to a second. */
export function formatDuration(milliseconds: number): string {
  let rest = Math.max(0, Math.ceil(milliseconds / 1000) * 1000);
  let text = '';
  for (const [suffix, size] of units) {
    if (rest >= size) text += `${Math.floor(rest / size)}${suffix}`;
    rest %= size;
  }
  return text || '0s';
}

/**
 * Returns the milliseconds in an optional argument of a command or request. Throws an InvalidInput that names the
 * argument.
 */
export function durationArgument(name: string, text: string | undefined): number | undefined {
  if (text !== undefined && !pattern.test(text)) throw new InvalidInput(`${name} ${hint}`);
  return text === undefined ? undefined : parseDuration(text);
}

const goUnits: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Returns the milliseconds in a duration as Go writes them, such as `1.5h` or `2h30m`. */
export function parseGoDuration(text: string): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|h|m|s)/g)];
  if (text === '' || parts.map(([whole]) => whole).join('') !== text) return undefined;
  return parts.reduce((total, [, count, unit = '']) => total + Number(count) * (goUnits[unit] ?? 0), 0);
}

/** Returns the earliest of the times, or undefined if none is defined and finite. */
export function earliest(...times: (number | undefined)[]): number | undefined {
  const first = Math.min(...times.map((time) => time ?? Infinity));
  return first === Infinity ? undefined : first;
}
