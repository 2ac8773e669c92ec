import { z } from 'zod';

/** The part of OpenAPI that a CustomResourceDefinition may use. */
export interface StructuralSchema {
  type?: string;
  description?: string;
  properties?: Record<string, StructuralSchema>;
  required?: string[];
  items?: StructuralSchema;
  additionalProperties?: StructuralSchema;
  'x-kubernetes-validations'?: { rule: string; message: string }[];
  [keyword: string]: unknown;
}

type Source = z.core.JSONSchema.BaseSchema;

const freeForm = { 'x-kubernetes-preserve-unknown-fields': true };
const carriedOver = ['type', 'description', 'nullable', 'enum', 'minLength', 'maxLength', 'minItems', 'maxItems'];

/**
 * Returns a structural schema that accepts all that `schema` does. What it cannot express, such as a refinement, is
 * left to the webhook.
 */
export const structuralSchemaOf = (schema: z.ZodType): StructuralSchema =>
  rewrite(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }));

function rewrite(source: Source): StructuralSchema {
  const branches = source.anyOf ?? source.oneOf;
  if (branches) return { description: source.description, ...union(branches.map(rewrite)) };
  const common = Object.fromEntries(Object.entries(source).filter(([keyword]) => carriedOver.includes(keyword)));
  switch (source.type) {
    case 'object':
      return { ...common, ...fieldsOf(source) };
    case 'array':
      return { ...common, items: rewrite(Object(source.items)) };
    case 'string':
      return { ...common, ...(source.format === 'date-time' ? { format: source.format } : patternOf(source)) };
    case undefined:
      return { ...common, ...freeForm, nullable: true };
    default:
      return { ...common, minimum: statedBound(source.minimum), maximum: statedBound(source.maximum) };
  }
}

/** Drops the bounds that zod gives every integer, which are those of JavaScript's safe integers. */
const statedBound = (bound = Number.MAX_SAFE_INTEGER): number | undefined =>
  Math.abs(bound) === Number.MAX_SAFE_INTEGER ? undefined : bound;

/** Drops a pattern with lookaround, which Go's regular expressions lack. */
const patternOf = ({ pattern }: Source): StructuralSchema =>
  pattern && !/\(\?<?[=!]/.test(pattern) ? { pattern } : {};

function fieldsOf({ properties, required, additionalProperties }: Source): StructuralSchema {
  const others = typeof additionalProperties === 'object' ? rewrite(additionalProperties) : undefined;
  // If free-form values had a schema of their own, the API server would prune the nulls among them.
  if (!properties) return others?.type ? { additionalProperties: others } : freeForm;
  const fields = Object.entries(properties).map(([name, field]) => [name, rewrite(Object(field))]);
  return { properties: Object.fromEntries(fields), required, ...(others && freeForm) };
}

/** A structural schema gives each field one type, so alternatives are widened to what they have in common. */
function union(branches: StructuralSchema[]): StructuralSchema {
  const types = [...new Set(branches.map(({ type }) => type))].sort().join();
  if (types === 'integer,string') return { 'x-kubernetes-int-or-string': true };
  if (types === 'string') return { type: types };
  return types === 'object' ? { type: types, ...freeForm } : freeForm;
}
