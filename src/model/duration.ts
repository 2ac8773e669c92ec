import { z } from 'zod';

const units = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

const pattern = /^(?=.)(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,8})s)?$/;
const hint = 'must be a duration such as 90s, 15m, 4h30m or 2d';

export const duration = z.string({ error: hint }).regex(pattern, hint);

export const positiveDuration = duration.refine((text) => /[1-9]/.test(text), 'must be longer than zero');

/** Milliseconds in a text that `duration` accepts. */
export function parseDuration(text: string): number {
  const match = pattern.exec(text);
  if (!match) throw new RangeError(`"${text}" ${hint}`);
  return units.reduce((total, [, size], index) => total + Number(match[index + 1] ?? 0) * size, 0);
}

/** The inverse of `parseDuration`, rounded up to a second. */
export function formatDuration(milliseconds: number): string {
  let rest = Math.max(0, Math.ceil(milliseconds / 1000) * 1000);
  let text = '';
  for (const [suffix, size] of units) {
    if (rest >= size) text += `${Math.floor(rest / size)}${suffix}`;
    rest %= size;
  }
  return text || '0s';
}
