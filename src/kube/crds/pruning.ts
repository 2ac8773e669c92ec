// The API server removes from a custom resource, on every read and write, each field that its schema does not have.

import { formatPath } from '../../model/reporting/wording.ts';
import { sameJson } from '../../model/values/digest.ts';
import { isMapping } from '../../model/values/merge.ts';

/** The parts of a structural schema that decide what is pruned. */
export interface Schema {
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly default?: unknown;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-embedded-resource'?: boolean;
}

const preservingSchema: Schema = { 'x-kubernetes-preserve-unknown-fields': true };
const preserves = (schema: Schema): boolean => schema['x-kubernetes-preserve-unknown-fields'] === true;

const resourceFields = ['apiVersion', 'kind', 'metadata'];

const isNamed = ({ properties }: Schema, key: string): boolean => Object.hasOwn(properties ?? {}, key);

/** Returns the schema of the fields that a schema does not name, or undefined if they are pruned. */
function otherFields(schema: Schema): Schema | undefined {
  const { additionalProperties: others } = schema;
  if (others !== undefined && others !== null) return typeof others === 'boolean' ? {} : others;
  return preserves(schema) ? preservingSchema : undefined;
}

/** Returns the schema of one field, or undefined if the field is pruned. */
function fieldOf(schema: Schema, key: string): Schema | undefined {
  if (schema['x-kubernetes-embedded-resource'] && resourceFields.includes(key)) return preservingSchema;
  return isNamed(schema, key) ? (schema.properties?.[key] ?? {}) : otherFields(schema);
}

/** A list that preserves unknown fields does so in its items. */
const itemsOf = (schema: Schema): Schema => ({ ...schema.items, ...(preserves(schema) && preservingSchema) });

const asRoot = (schema: Schema): Schema => ({ ...schema, 'x-kubernetes-embedded-resource': true });

/** Returns whether `after` prunes a field that `before` keeps. If not, no object has to be read. */
export function prunesMore(before: Schema, after: Schema): boolean {
  const known = answers.get(before);
  const result = known?.after === after ? known.result : narrows(asRoot(before), asRoot(after));
  answers.set(before, { after, result });
  return result;
}

/** A plan asks about the same two schemas for every cluster. */
const answers = new WeakMap<Schema, { after: Schema; result: boolean }>();

function narrows(before: Schema | undefined, after: Schema | undefined): boolean {
  if (!before || after === preservingSchema) return false;
  if (!after) return true;
  if (before === preservingSchema)
    return !preserves(after) || Boolean(after.properties ?? after.additionalProperties ?? after.items);
  const keys = new Set([before, after].flatMap(({ properties }) => Object.keys(properties ?? {})));
  return (
    [...keys].some((key) => narrows(fieldOf(before, key), fieldOf(after, key))) ||
    narrows(otherFields(before), otherFields(after)) ||
    (Boolean(before.items ?? after.items) && narrows(itemsOf(before), itemsOf(after)))
  );
}

/**
 * Returns the fields that an object would lose if its schema changed from `before` to `after`, such as
 * `spec.rules[*].ttl`. A field that only has the default which `before` gave it is not counted.
 */
export const prunedFields = (object: object, before: Schema, after: Schema): string[] => [
  ...new Set(prunedPaths(object, asRoot(before), asRoot(after), '')),
];

function prunedPaths(value: unknown, before: Schema, after: Schema, path: string): string[] {
  if (Array.isArray(value))
    return value.flatMap((item) => prunedPaths(item, itemsOf(before), itemsOf(after), `${path}[*]`));
  if (!isMapping(value)) return [];
  return Object.entries(value).flatMap(([key, field]) => {
    const [had, has] = [fieldOf(before, key) ?? {}, fieldOf(after, key)];
    const step = formatPath([key]);
    const place = path && !step.startsWith('[') ? `${path}.${step}` : path + step;
    if (has) return prunedPaths(field, had, has, place);
    return isDefault(field, had) ? [] : [place];
  });
}

/** The API server also fills in the defaults of the fields within a default. */
function isDefault(value: unknown, schema: Schema): boolean {
  if (schema.default === undefined) return false;
  if (!isMapping(value) || !isMapping(schema.default)) return sameJson(value, schema.default);
  const defaults = schema.default;
  return Object.entries(value).every(
    ([key, field]) => sameJson(field, defaults[key]) || isDefault(field, fieldOf(schema, key) ?? {}),
  );
}
