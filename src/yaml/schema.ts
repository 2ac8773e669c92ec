// This file defines the tags that js-yaml reads with. The tree that they give still has to be expanded, by expand.ts.
import { FAILSAFE_SCHEMA, type Schema, Type } from 'js-yaml';
import { jsonKeyOf, resolveScalar, type YamlScalar } from './scalars.ts';
import { emptyItem } from './syntax.ts';

/** An unquoted scalar that is not a string, with the text that it was written as. */
export class TypedScalar {
  /** js-yaml calls `toString` on a key only if the key has a tag of its own. */
  readonly [Symbol.toStringTag] = 'TypedScalar';
  readonly written: string;
  readonly value: YamlScalar;

  constructor(written: string, value: YamlScalar) {
    this.written = written;
    this.value = value;
  }

  toString(): string {
    return jsonKeyOf(this.written, this.value);
  }
}

/**
 * A key with this prefix stands for `<<`. Sluice merges by itself, because js-yaml lets a mapping's own key always win,
 * while in helm and kubectl a merge replaces the keys above it.
 */
export const mergeKeyPrefix = '\uFDEF<<';

const standard = (name: string): string => `tag:yaml.org,2002:${name}`;

const typedTag = (name: string, fits: (value: YamlScalar) => boolean): Type =>
  new Type(standard(name), {
    kind: 'scalar',
    resolve: (text: string | null) => fits(resolveScalar(text || '~')),
    construct: (text: string | null) => new TypedScalar(text ?? '', resolveScalar(text || '~')),
  });

const explicit = [
  typedTag('null', (value) => value === null),
  typedTag('bool', (value) => typeof value === 'boolean'),
  typedTag('int', Number.isInteger),
  typedTag('float', (value) => typeof value === 'number'),
  new Type(standard('binary'), {
    kind: 'scalar',
    resolve: (text: string | null) => /^[A-Za-z\d+/=\s]*$/.test(text ?? ''),
    construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
  }),
  // helm and kubectl ignore any other tag.
  ...(['scalar', 'sequence', 'mapping'] as const).map(
    (kind) => new Type('', { kind, multi: true, construct: (data: unknown) => data ?? '' }),
  ),
];

/** Returns a schema in which `resolve` gives the value of each unquoted scalar. */
export function schemaWith(resolve: (text: string) => YamlScalar): Schema {
  let merges = 0;
  const unquoted = new Type('unquoted', {
    kind: 'scalar',
    construct(text: string) {
      // The number keeps several merges in one mapping apart.
      if (text === '<<') return `${mergeKeyPrefix}${merges++}`;
      const value = text === emptyItem ? null : resolve(text);
      return typeof value === 'string' ? value : new TypedScalar(text, value);
    },
  });
  return FAILSAFE_SCHEMA.extend({ implicit: [unquoted], explicit });
}
