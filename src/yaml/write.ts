import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';
import { resolveScalar } from './scalars.ts';

/**
 * js-yaml quotes a string that its schema would read as another type. This schema adds what only helm and kubectl would
 * misread.
 */
const schema = DEFAULT_SCHEMA.extend({
  implicit: [new Type('unquoted', { kind: 'scalar', resolve: (text: string) => resolveScalar(text) !== text })],
});

/** Writes the JSON form of a value so that helm, kubectl and Sluice all read that JSON back. */
export const toYaml = (value: unknown): string =>
  dump(JSON.parse(JSON.stringify(value) ?? 'null'), { schema, lineWidth: -1, quotingType: '"', noRefs: true });
