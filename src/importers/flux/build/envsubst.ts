// The substitution that Flux runs after Kustomize. It looks like Bash's, and differs from it in several ways: `$NAME`
// is left alone, `$$` gives `$`, and `:+` and `:?` give a default as `:-` does.
import { compilePattern } from '../../../model/expressions/pattern.ts';

/** One `${NAME…}`, with the variables in its arguments already replaced. */
export interface Expansion {
  readonly name: string;
  /** Such as `:=` or `//`. It is empty for a plain `${NAME}`, and `length` for `${#NAME}`. */
  readonly operator: string;
  readonly args: readonly string[];
}

export class BadSubstitution extends Error {}

const head = /(#?)([\p{L}\p{Nd}_]+)(:[-=?+]|[:=]|[,^]{1,2}|\/[/#%]?|##?|%%?)?/uy;
const maxDepth = 100;

export const givesDefault = ({ operator }: Pick<Expansion, 'operator'>): boolean => /^(=|:[-=?+])$/.test(operator);

class Expander {
  readonly #text: string;
  readonly #expand: (expansion: Expansion) => string;
  #position = 0;

  constructor(text: string, expand: (expansion: Expansion) => string) {
    this.#text = text;
    this.#expand = expand;
  }

  all(): string {
    let result = '';
    while (this.#position < this.#text.length) result += this.#part(/(?:\$\$|\$(?!\{)|[^$]+)/y, 0, /\$(\$)/g);
    return result;
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#text);
    this.#position += match?.[0].length ?? 0;
    return match;
  }

  #expect(pattern: RegExp): RegExpExecArray {
    const match = this.#take(pattern);
    if (match) return match;
    throw new BadSubstitution(
      'has a ${ that Flux cannot substitute; write $${ for a literal one, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled',
    );
  }

  /** Reads either one expansion or some literal text. The group of `escapes` is the character that is escaped. */
  #part(literal: RegExp, depth: number, escapes?: RegExp): string {
    if (this.#take(/\$\{/y)) return this.#expansion(depth + 1);
    const [text] = this.#expect(literal);
    return escapes ? text.replace(escapes, (whole) => whole.slice(1)) : text;
  }

  #expansion(depth: number): string {
    if (depth > maxDepth) throw new BadSubstitution(`has variables that are nested more than ${maxDepth} deep`);
    const [, isLength, name = '', operator = ''] = this.#expect(head);
    const args = isLength ? [] : this.#arguments(operator, depth);
    this.#expect(/\}/y);
    return this.#expand({ name, operator: isLength ? 'length' : operator, args });
  }

  #arguments(operator: string, depth: number): string[] {
    const untilBrace = /(?:(?!\$\{)[^}])+/y;
    const isAtEnd = (): boolean => this.#text[this.#position] === '}';
    if (givesDefault({ operator })) {
      const parts: string[] = [];
      while (!isAtEnd()) parts.push(this.#part(untilBrace, depth));
      return [parts.join('')];
    }
    if (operator === ':') {
      const offset = this.#part(/(?:(?!\$\{)[^:}])+/y, depth);
      return this.#take(/:+/y) ? [offset, this.#part(untilBrace, depth)] : [offset];
    }
    if (!operator.startsWith('/')) return /[#%]/.test(operator) ? [this.#part(untilBrace, depth)] : [];
    const escapes = /\$\$|\\[/\\]/g;
    const search = this.#part(/(?:\$\$|\\[/\\]|(?!\$\{)[^/])+/y, depth, escapes);
    this.#expect(/\/+/y);
    return isAtEnd() ? [search] : [search, this.#part(/(?:\$\$|(?!\$\{)[^}])+/y, depth, escapes)];
  }
}

/** Replaces each expansion in a text with what `expand` returns for it. Throws BadSubstitution. */
export const envsubst = (text: string, expand: (expansion: Expansion) => string): string =>
  new Expander(text, expand).all();

const reversed = (text: string): string => [...text].reverse().join('');

/** Removes the shortest or longest start of `value` that matches a shell pattern. Flux never matches an empty one. */
function withoutStart(value: string, glob: string, which: 'shortest' | 'longest'): string {
  const parts: string[] = glob.match(/\\.|\[[^\]]+\]|./gsu) ?? [];
  if (parts.includes('[') || parts.includes('\\')) return value;
  const literal = (part: string): string => `\\x{${part.codePointAt(part.startsWith('\\') ? 1 : 0)?.toString(16)}}`;
  const sources = parts.map((part) => ({ '*': '.*', '?': '.' })[part] ?? (part.startsWith('[') ? part : literal(part)));
  const pattern = compilePattern(`(?s)^${sources.join('')}$`);
  const lengths = Array.from({ length: value.length }, (_, index) => index + 1);
  const matches = (length: number): boolean => pattern.test(value.slice(0, length));
  return value.slice(which === 'shortest' ? lengths.find(matches) : lengths.findLast(matches));
}

/** Offsets count bytes. */
function substring(value: string, args: readonly string[]): string {
  if (!args.every((each) => /^[-+]?\d+$/.test(each))) return value;
  const [offset = 0, length = Infinity] = args.map(Number);
  const bytes = Buffer.from(value);
  const start = offset < 0 ? Math.max(0, bytes.length + offset) : offset;
  return bytes.toString('utf8', start, Math.min(start + length, bytes.length));
}

const functions: Record<string, (value: string, first: string, second?: string) => string> = {
  length: (value) => String(Buffer.byteLength(value)),
  ',': (value) => value.replace(/^./u, (first) => first.toLowerCase()),
  ',,': (value) => value.toLowerCase(),
  '^': (value) => value.replace(/^./u, (first) => first.toUpperCase()),
  '^^': (value) => value.toUpperCase(),
  '#': (value, glob) => withoutStart(value, glob, 'shortest'),
  '##': (value, glob) => withoutStart(value, glob, 'longest'),
  '%': (value, glob) => reversed(withoutStart(reversed(value), reversed(glob), 'shortest')),
  '%%': (value, glob) => reversed(withoutStart(reversed(value), reversed(glob), 'longest')),
  ':': (value, offset, length) => substring(value, length === undefined ? [offset] : [offset, length]),
  '/': (value, search, replacement = '') => value.replace(search, () => replacement),
  '//': (value, search, replacement = '') => value.replaceAll(search, () => replacement),
  '/#': (value, search, replacement) =>
    replacement !== undefined && value.startsWith(search) ? replacement + value.slice(search.length) : value,
  '/%': (value, search, replacement) =>
    replacement !== undefined && value.endsWith(search)
      ? value.slice(0, value.length - search.length) + replacement
      : value,
};

/** Returns what an expansion gives if its variable has this value. A variable that is not set counts as empty. */
export function evaluate({ operator, args: [first = '', second] }: Expansion, value: string): string {
  return functions[operator]?.(value, first, second) ?? (value || first);
}
