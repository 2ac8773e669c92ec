// The functions of Sveltos's templates that can be converted.
import { isMapping } from '../../../model/values/merge.ts';
import { toYaml } from '../../../yaml/index.ts';
import { type Assumptions, subjectOf } from './assumptions.ts';
import { Lookup } from './lookup.ts';

export interface Scope {
  readonly assumptions: Assumptions;
  /** Returns the object of `templateResourceRefs` with this identifier. */
  getResource(identifier: string): unknown;
  /** Is called with the CEL of each variable of the cluster that is read. */
  onVariable(cel: string): void;
}

/** The text of a value that is the same for all clusters. */
export function textOf(value: unknown): string {
  if (['string', 'number', 'boolean'].includes(typeof value)) return String(value);
  throw new Error(value instanceof Lookup ? 'this function cannot take what differs by cluster' : 'it gives no text');
}

/** Returns undefined for a key that an object lacks. */
export function fieldOf(value: unknown, key: string): unknown {
  if (value instanceof Lookup) return value.field(key);
  return value instanceof Object && Object.hasOwn(value, key) ? Object(value)[key] : undefined;
}

export function isTrue(value: unknown, { assumptions }: Scope): boolean {
  if (value instanceof Lookup) return !assumptions.holds(subjectOf(value), '');
  return value instanceof Object ? Object.keys(value).length > 0 : Boolean(value);
}

function areEqual(a: unknown, b: unknown, scope: Scope): boolean {
  if (a instanceof Lookup) return scope.assumptions.holds(subjectOf(a), textOf(b));
  return b instanceof Lookup ? areEqual(b, a, scope) : a === b;
}

const indented = (width: unknown, text: unknown): string => textOf(text).replaceAll(/^/gm, ' '.repeat(Number(width)));

function yamlOf(value: unknown): string {
  JSON.stringify(value, (_, part) => (part instanceof Lookup ? textOf(part) : part));
  return toYaml(value).replace(/\n$/, '');
}

type TemplateFunction = (args: readonly unknown[], scope: Scope) => unknown;

const index: TemplateFunction = ([value, ...keys]) => keys.map(textOf).reduce(fieldOf, value);

export const templateFunctions = new Map<string, TemplateFunction>(
  Object.entries({
    index,
    get: index,
    default: ([fallback, value], scope) => {
      if (value instanceof Lookup) return value.withDefault(textOf(fallback));
      return isTrue(value, scope) ? value : fallback;
    },
    quote: ([value]) =>
      value instanceof Lookup
        ? new Lookup({ ...value.fields, subject: undefined, isQuoted: true })
        : JSON.stringify(textOf(value)),
    upper: ([value]) => (value instanceof Lookup ? value.after('upperAscii') : textOf(value).toUpperCase()),
    lower: ([value]) => (value instanceof Lookup ? value.after('lowerAscii') : textOf(value).toLowerCase()),
    eq: ([value, ...others], scope) => others.some((other) => areEqual(value, other, scope)),
    ne: ([a, b], scope) => !areEqual(a, b, scope),
    not: ([value], scope) => !isTrue(value, scope),
    and: (args, scope) => args.at(args.findIndex((each) => !isTrue(each, scope))),
    or: (args, scope) => args.at(args.findIndex((each) => isTrue(each, scope))),
    b64enc: ([text]) => Buffer.from(textOf(text)).toString('base64'),
    b64dec: ([text]) => Buffer.from(textOf(text), 'base64').toString(),
    indent: ([width, text]) => indented(width, text),
    nindent: ([width, text]) => `\n${indented(width, text)}`,
    toYaml: ([value]) => yamlOf(value),
    getResource: ([identifier], scope) => scope.getResource(textOf(identifier)),
    getField: ([identifier, path], scope) =>
      textOf(path)
        .split('.')
        .reduce(fieldOf, scope.getResource(textOf(identifier))) ?? '',
    copy: ([identifier], scope) => {
      const object = scope.getResource(textOf(identifier));
      return isMapping(object) ? yamlOf(object) : '';
    },
  } satisfies Record<string, TemplateFunction>),
);
