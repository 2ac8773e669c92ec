// Regular expressions that users wrote. They are matched with RE2, as CEL specifies, whose cost is known beforehand.
import type { RE2JS } from 're2js';
import { re2 } from '../values/libraries.ts';

const longestPattern = 5000;
const mostCached = 200;

const lead = 'the pattern of matches()';

/** A regular expression is too long, or is not in RE2's syntax. */
export class InvalidPattern extends Error {
  constructor(problem: string) {
    super(`${lead} ${problem}`);
  }
}

/** Returns whether a message of validation comes from an InvalidPattern. A resource stored in format 1 may have one. */
export const isInvalidPattern = ({ message }: { message: string }): boolean => message.includes(lead);

const cache = new Map<string, RE2JS>();

/** Throws InvalidPattern. */
export function compilePattern(pattern: string): RE2JS {
  const cached = cache.get(pattern);
  if (cached) return cached;
  if (pattern.length > longestPattern)
    throw new InvalidPattern(`may have at most ${longestPattern.toLocaleString('en')} characters`);
  try {
    const compiled = re2().RE2JS.compile(pattern);
    if (cache.size >= mostCached) cache.clear();
    cache.set(pattern, compiled);
    return compiled;
  } catch (error) {
    if (!(error instanceof re2().RE2JSException)) throw error;
    const cause = error.message.replace('error parsing regexp: ', '').slice(0, 200);
    throw new InvalidPattern(`is not RE2, which has no lookaround and no backreferences (${cause})`);
  }
}
