// The functions of Go's templates, of Sprig and of Argo CD that ApplicationSets commonly use.
import { posix } from 'node:path';
import { canonicalJson } from '../../../model/values/digest.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { parseYaml, toYaml } from '../../../yaml/index.ts';
import { TemplateError } from '../../go-template.ts';
import { not, oneOf } from '../clusters/conditions.ts';
import {
  hasMarkers,
  isWholeMapping,
  type Lookup,
  lookupsIn,
  markerOf,
  normalize,
  soleLookup,
} from '../clusters/lookup.ts';
import { knownValuesOf } from '../clusters/placeholders.ts';
import type { Field } from '../field.ts';
import { entryIn, evaluated, formatValue, isTrue, sortedEntries } from './values.ts';

type TemplateFunction = (args: unknown[], field: Field) => unknown;

function text(value: unknown): string {
  if (typeof value === 'string') return value;
  throw new TemplateError(`passes ${formatValue(value)} to a function that takes a string`);
}

function list(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  throw new TemplateError(`passes ${formatValue(value)} to a function that takes a list`);
}

const ofValues =
  (call: (...args: unknown[]) => unknown): TemplateFunction =>
  (args, field) =>
    call(...args.map((each) => evaluated(each, field)));

const ofTexts = (call: (...args: string[]) => unknown): TemplateFunction =>
  ofValues((...args) => call(...args.map(text)));

function equals(a: unknown, b: unknown, field: Field): boolean {
  if (typeof a === 'string' && typeof b === 'string') return field.equals(a, b);
  if (a === undefined || a === null || b === undefined || b === null) return (a ?? null) === (b ?? null);
  if (typeof a !== typeof b) throw new TemplateError('compares values of different types');
  return a === b;
}

function withDefault(fallback: unknown, value: unknown, field: Field): unknown {
  const lookup = soleLookup(value);
  if (lookup?.key !== undefined && !lookup.fallback && typeof fallback === 'string' && !hasMarkers(fallback))
    return markerOf({ ...lookup, fallback });
  return isTrue(value, field) ? value : fallback;
}

function hasKey(mapping: unknown, key: string, field: Field): boolean {
  const lookup = soleLookup(mapping);
  if (lookup?.field === 'labels') return field.group.meets(new Map([[key, not(oneOf([null]))]]));
  return (lookup ? field.valueOf({ ...lookup, key }) : entryIn(mapping, key)) !== undefined;
}

function index(of: unknown, key: unknown, field: Field): unknown {
  if (!Array.isArray(of)) return entryIn(of, text(evaluated(key, field)), '');
  if (!(Number(key) in of)) throw new TemplateError(`reads item ${key} of a list of ${of.length}`);
  return of[Number(key)];
}

function dig(args: unknown[], field: Field): unknown {
  const found = args.slice(0, -2).reduce((of, key) => entryIn(of, text(evaluated(key, field))), args.at(-1));
  return found === undefined ? args.at(-2) : found;
}

function printf(format: string, args: unknown[]): string {
  return format.replaceAll(/%(.?)/gs, (verb, letter) => {
    if (letter === '%') return '%';
    const value = args.shift();
    const fits = { v: true, s: typeof value === 'string', q: typeof value === 'string', d: typeof value === 'bigint' };
    if (!Object(fits)[letter])
      throw new TemplateError(`formats ${formatValue(value)} with ${verb}, which is not supported`);
    return letter === 'q' ? JSON.stringify(value) : formatValue(value);
  });
}

/** Markers may stay in a value that is to be quoted or indented, unless that would change what they stand for. */
function printable(value: unknown, field: Field): unknown {
  const isChanged = (lookup: Lookup): boolean =>
    isWholeMapping(lookup) ||
    [...knownValuesOf(lookup, field.group.known), lookup.fallback ?? ''].some((each) => /["\\\n]/.test(each));
  return lookupsIn(value).some(isChanged) ? evaluated(value, field) : value;
}

/** YAML quotes a text that looks like a number, which a marker may stand for. */
const asYaml = (value: unknown, field: Field): string =>
  toYaml(JSON.parse(asJson(value, field)))
    .replace(/\n$/, '')
    .replaceAll(/(?<=^|: |- )\w+$/gm, (word) => (soleLookup(word) ? `"${word}"` : word));

const asJson = (value: unknown, field: Field): string => canonicalJson(printable(value, field));

const indent = (width: unknown, lines: unknown): string =>
  ' '.repeat(Number(width)) + text(lines).replaceAll('\n', `\n${' '.repeat(Number(width))}`);

const quotedWith =
  (quote: (text: string) => string): TemplateFunction =>
  (args, field) =>
    args.flatMap((each) => ((each ?? null) === null ? [] : quote(formatValue(printable(each, field))))).join(' ');

const truncated = (length: number, whole: string): string =>
  length < 0 ? whole.slice(length) : whole.slice(0, length);

const pairs = (items: unknown[]) =>
  items.flatMap((key, at) => (at % 2 ? [] : [[formatValue(key), items[at + 1] ?? '']]));

/** `and` and `or` are not here, since they do not evaluate all their arguments. */
export const templateFunctions = new Map<string, TemplateFunction>(
  Object.entries<TemplateFunction>({
    // These leave markers in place, or decide by a selector.
    not: ([value], field) => !isTrue(value, field),
    empty: ([value], field) => !isTrue(value, field),
    eq: ([a, ...others], field) => others.some((b) => equals(a, b, field)),
    ne: ([a, b], field) => !equals(a, b, field),
    has: ([item, items], field) =>
      list(items ?? []).some((each) => typeof each === typeof item && equals(item, each, field)),
    default: ([fallback, value], field) => withDefault(fallback, value, field),
    coalesce: (args, field) => args.find((each) => isTrue(each, field)),
    ternary: ([yes, no, condition]) => (condition ? yes : no),
    index: ([of, ...keys], field) => keys.reduce((inner, key) => index(inner, key, field), of),
    get: ([of, key], field) => index(of, key, field) ?? '',
    dig,
    hasKey: ([of, key], field) => hasKey(of, text(evaluated(key, field)), field),
    list: (args) => args,
    dict: (args) => Object.fromEntries(pairs(args)),
    first: ([items]) => list(items)[0],
    last: ([items]) => list(items).at(-1),
    join: ([separator, items]) => list(items).map(formatValue).join(text(separator)),
    printf: ([format, ...args], field) => printf(text(format), list(printable(args, field))),
    toString: ([value]: unknown[], field: Field) => formatValue(printable(value, field)),
    quote: quotedWith(JSON.stringify),
    squote: quotedWith((each) => `'${each}'`),
    indent: ([width, lines], field) => indent(width, printable(lines, field)),
    nindent: ([width, lines], field) => `\n${indent(width, printable(lines, field))}`,
    toJson: ([value], field) => asJson(value, field),
    toYaml: ([value], field) => asYaml(value, field),

    // These need the values themselves.
    lower: ofTexts((whole) => whole.toLowerCase()),
    upper: ofTexts((whole) => whole.toUpperCase()),
    trim: ofTexts((whole) => whole.trim()),
    trimPrefix: ofTexts((prefix, whole) => (whole.startsWith(prefix) ? whole.slice(prefix.length) : whole)),
    trimSuffix: ofTexts((end, whole) => (whole.endsWith(end) ? whole.slice(0, whole.length - end.length) : whole)),
    hasPrefix: ofTexts((prefix, whole) => whole.startsWith(prefix)),
    hasSuffix: ofTexts((suffix, whole) => whole.endsWith(suffix)),
    contains: ofTexts((part, whole) => whole.includes(part)),
    replace: ofTexts((old, replacement, whole) => whole.replaceAll(old, () => replacement)),
    splitList: ofTexts((separator, whole) => whole.split(separator)),
    split: ofTexts((separator, whole) =>
      Object.fromEntries(whole.split(separator).map((part, at) => [`_${at}`, part])),
    ),
    base: ofTexts((path) => posix.basename(path) || path.slice(0, 1) || '.'),
    dir: ofTexts((path) => posix.dirname(`${path}_`)),
    b64enc: ofTexts((whole) => Buffer.from(whole).toString('base64')),
    normalize: ofTexts(normalize),
    fromYaml: ofTexts((yaml) => parseYaml(yaml) ?? {}),
    fromYamlArray: ofTexts((yaml) => parseYaml(yaml) ?? []),
    fromJson: ofTexts((json) => parseYaml(json)),
    trunc: ofValues((length, whole) => truncated(Number(length), text(whole))),
    len: ofValues((of) => BigInt(typeof of === 'string' ? Buffer.byteLength(of) : Object.keys(Object(of)).length)),
    int: ofValues((value) => BigInt(Math.trunc(Number(value)) || 0)),
    keys: ofValues((of) => (isMapping(of) ? sortedEntries(of).map(([key]) => key) : [])),
  }),
);
