import { closest, distance } from 'fastest-levenshtein';
import type { FieldPath } from '../resources/resource.ts';

/**
 * Returns a hint for a word that is not among the known ones: the nearest if it looks like a typo, or else the choices.
 */
export function suggest(word: string, known: readonly string[], ifNone = 'there are none'): string {
  if (known.length === 0) return ifNone;
  const lowered = known.map((candidate) => candidate.toLowerCase());
  const nearest = closest(word.toLowerCase(), lowered);
  const isTypo = distance(word.toLowerCase(), nearest) <= Math.max(2, word.length / 3);
  const match = isTypo
    ? nearest
    : lowered.find((candidate) => word.length > 3 && candidate.includes(word.toLowerCase()));
  return match
    ? `did you mean "${known[lowered.indexOf(match)]}"?`
    : `the choices are ${listNames(known, known.length, 20)}`;
}

/** Formats names as `a, b, c and 7 more`. It reads no more of `names` than it shows. */
export function listNames(names: Iterable<string>, total: number, most = 5): string {
  const shown: string[] = [];
  for (const name of names) {
    // A single remaining name is shown, since that is shorter than "and 1 more".
    if (shown.push(name) >= most && total !== shown.length + 1) break;
  }
  const rest = total - shown.length;
  return shown.sort().join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Ends each line with a line break, the last one too. */
export const joinLines = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join('');

export function formatPath(path: FieldPath): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    return /^[\w-]+$/.test(String(key)) ? `.${String(key)}` : `["${String(key)}"]`;
  });
  return steps.join('').replace(/^\./, '');
}

/** Returns a timestamp without its fraction of a second. */
export const shortTime = (timestamp: string): string => `${timestamp.slice(0, 19)}Z`;
