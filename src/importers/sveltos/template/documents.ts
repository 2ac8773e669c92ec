// Sveltos runs a template and then parses the YAML. Sluice parses first, and fills in placeholders later. So each lookup
// is replaced with a marker that means nothing to YAML, and the markers become placeholders after parsing.
import { messageOf } from '../../../model/reporting/errors.ts';
import { refuseEncrypted } from '../../../model/secrets/sops.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { parseAllYaml, resolveScalar } from '../../../yaml/index.ts';
import type { Loop, Piece } from './evaluate.ts';
import { Lookup } from './lookup.ts';

/** A placeholder ends at the first `}}`, even within a string. */
export const celLiteral = (value: unknown): string => JSON.stringify(value).replaceAll('}', '\\u007d');

const loopAdvice = "has a range over the cluster's data whose body is not exactly one item of a list";

class Markers {
  readonly #prefix: string;
  readonly #lookups: Lookup[] = [];
  readonly #loops = new Map<unknown, Loop>();

  constructor(pieces: readonly Piece[]) {
    this.#prefix = `x${digestOfJson(pieces).slice(-12)}x`;
  }

  /** A loop's body is written once, between two items that mark its start and its end. */
  write(pieces: readonly Piece[]): string {
    const texts = pieces.map((piece) => {
      if (typeof piece === 'string') return piece;
      if (piece instanceof Lookup) {
        const quote = piece.fields.isQuoted ? '"' : '';
        return `${quote}${this.#prefix}${this.#lookups.push(piece) - 1}x${quote}`;
      }
      const mark = `${this.#prefix}${piece.item}`;
      this.#loops.set(mark, piece);
      const body = this.write(piece.body);
      const [, indent] = /^(?: *\r?\n)+( *)- /.exec(body) ?? [];
      if (indent === undefined) throw new Error(loopAdvice);
      return `\n${indent}- ${mark}${body}\n${indent}- ${mark}\n`;
    });
    return texts.join('');
  }

  /** An unquoted marker gets a suffix, since YAML would give a type to the text that takes its place. */
  readonly unquoted = (scalar: string) =>
    scalar.startsWith(this.#prefix) && /^\d+x$/.test(scalar.slice(this.#prefix.length))
      ? `${scalar}${this.#prefix}`
      : resolveScalar(scalar);

  /** Returns the value with placeholders for its markers. */
  filled(value: unknown): unknown {
    if (typeof value === 'string') return this.#filledText(value);
    if (Array.isArray(value))
      return value.some((item) => this.#loops.has(item))
        ? `\${{ ${this.#listCel(value)} }}`
        : value.map((item) => this.filled(item));
    if (!isMapping(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [this.#key(key), this.filled(part)]));
  }

  #key(key: string): string {
    if (key.includes(this.#prefix)) throw new Error('has a template in a key; only values can have one');
    return key;
  }

  /** Splits a string into its literal texts and, between those, the CEL of its lookups. */
  #split(text: string): string[] {
    const isBare = text.endsWith(this.#prefix);
    const parts = text.split(new RegExp(`${this.#prefix}(\\d+)x(?:${this.#prefix}$)?`));
    if (parts.some((part) => part.includes(this.#prefix))) throw new Error(loopAdvice);
    return parts.map((part, index) => {
      const lookup = index % 2 === 1 ? this.#lookups[Number(part)] : undefined;
      if (!lookup) return part;
      return isBare && !lookup.fields.isAlwaysText ? `scalar(${lookup.text})` : lookup.text;
    });
  }

  #filledText(text: string): string {
    let dollars = '';
    const parts = this.#split(text).map((part, index, all) => {
      if (index % 2 === 1) return dollars ? `\${{ "${dollars}" + ${part} }}` : `\${{ ${part} }}`;
      // A dollar sign directly before a placeholder would escape it.
      const literal = index < all.length - 1 ? part.replace(/(?<!\$)\$+$/, '') : part;
      dollars = part.slice(literal.length);
      return literal.replaceAll('${{', () => '$${{');
    });
    return parts.join('');
  }

  /** CEL's lists and maps hold one type, so each part is made `dyn`. */
  #cel(value: unknown): string {
    if (Array.isArray(value)) return this.#listCel(value);
    if (isMapping(value)) {
      const entries = Object.entries(value).map(
        ([key, part]) => `${celLiteral(this.#key(key))}: dyn(${this.#cel(part)})`,
      );
      return `{${entries.join(', ')}}`;
    }
    if (typeof value !== 'string' || value === '') return celLiteral(value);
    return this.#split(value)
      .flatMap((part, index) => (index % 2 === 1 ? part : part === '' ? [] : celLiteral(part)))
      .join(' + ');
  }

  #listCel(items: readonly unknown[]): string {
    const lists: string[] = [];
    for (let at = 0; at < items.length; at += this.#loops.has(items[at]) ? 3 : 1) {
      const loop = this.#loops.get(items[at]);
      if (loop && items[at + 2] !== items[at]) throw new Error(loopAdvice);
      lists.push(
        loop ? `${loop.list}.map(${loop.item}, dyn(${this.#cel(items[at + 1])}))` : `[dyn(${this.#cel(items[at])})]`,
      );
    }
    // A key under which a loop writes nothing is null.
    const only = items.length === 3 && this.#loops.get(items[0]);
    return only ? `size(${only.list}) == 0 ? dyn(null) : dyn(${lists[0]})` : lists.join(' + ') || '[]';
  }
}

function parsed(text: string, unquoted: typeof resolveScalar): unknown[] {
  try {
    return parseAllYaml(text, { unquoted });
  } catch (error) {
    throw new Error(`is not valid YAML: ${messageOf(error)}`);
  }
}

/** Parses what a template gave as YAML, and returns its documents with `${{ }}` in their strings. */
export function documentsOf(pieces: readonly Piece[]): unknown[] {
  const markers = new Markers(pieces);
  return parsed(markers.write(pieces), markers.unquoted).map((document) => {
    refuseEncrypted('', document);
    return markers.filled(document);
  });
}
