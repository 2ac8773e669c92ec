import { compilePattern } from '../../../model/expressions/pattern.ts';
import type { Field } from '../field.ts';

/**
 * Argo CD has four kinds of pattern: `path` for the Git directory generator, `pathspec` for the Git file generator,
 * `include` for a source's `include` and `exclude`, and `doublestar` for values files.
 */
type Dialect = 'path' | 'pathspec' | 'include' | 'doublestar';

export const isPattern = (path: string): boolean => /[*?[]/.test(path);

function toRegExp(pattern: string, dialect: Dialect): string {
  const any = dialect === 'pathspec' || dialect === 'include' ? '.' : '[^/]';
  const hasBraces = dialect === 'include' || dialect === 'doublestar';
  const wildcards = new Map([
    ['**/', dialect === 'doublestar' ? '(.*/)?' : `${any}*/`],
    ['**', dialect === 'path' ? `${any}*` : '.*'],
    ['*', `${any}*`],
    ['?', any],
  ]);
  return pattern.replaceAll(/\*\*\/?|\[[^\]]+\]|\{[^{}]*\}|\\?./gs, (token) => {
    if (/^\[.+\]$/.test(token)) return token.replace(/^\[!/, '[^');
    const choices = hasBraces ? /^\{(.*)\}$/.exec(token)?.[1]?.split(',') : undefined;
    if (choices) return `(${choices.map((each) => toRegExp(each, dialect)).join('|')})`;
    return wildcards.get(token) ?? token.replace(/^\\/, '').replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  });
}

/** Returns the test of the pattern in a field. */
export function matcherAt(field: Field, pattern: string, dialect: Dialect): (path: string) => boolean {
  const below = dialect === 'pathspec' && !isPattern(pattern) ? '(/.*)?' : '';
  try {
    const compiled = compilePattern(`^${toRegExp(pattern, dialect)}${below}$`);
    return (path) => compiled.test(path);
  } catch {
    return field.refuse(`has ${pattern}, which is not a valid pattern`);
  }
}

/** Returns the folder below which all matches of a pattern lie. */
export const fixedFolderOf = (pattern: string): string => pattern.replace(/[*?[{].*/s, '').replace(/[^/]*$/, '');
