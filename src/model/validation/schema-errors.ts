import { z } from 'zod';
import type { Problem } from '../reporting/errors.ts';
import { formatPath, suggest } from '../reporting/wording.ts';
import type { FieldPath } from '../resources/resource.ts';
import { isMapping } from '../values/merge.ts';

/** What is wrong with one field of an input. */
export interface Mistake {
  readonly path: FieldPath;
  readonly message: string;
}

export const asProblem = ({ path, message }: Mistake): Problem => ({ field: formatPath(path), message });

export type Checked<Value> = { value: Value; mistakes?: undefined } | { value?: undefined; mistakes: Mistake[] };

/** Returns how the value at a path was written, if that is known and may be shown. */
export type Spelling = (path: FieldPath) => string | undefined;

/**
 * Validates `input`, and puts each mistake in words that say what would be right. As in Kubernetes, a field that
 * is null counts as left out; `input` is changed accordingly.
 */
export function check<Value>(
  schema: z.ZodType<Value>,
  input: unknown,
  spelling: Spelling = () => undefined,
): Checked<Value> {
  dropNullFields(schema, input);
  return checkAsGiven(schema, input, spelling);
}

/** Validates like `check`, but keeps nulls, for input in which a null means something. */
export function checkAsGiven<Value>(
  schema: z.ZodType<Value>,
  input: unknown,
  spelling: Spelling = () => undefined,
): Checked<Value> {
  const result = schema.safeParse(input);
  if (result.success) return { value: result.data };
  return { mistakes: result.error.issues.flatMap((issue) => explain(issue, { schema, input, spelling })) };
}

/** A field that may be a string or a mapping has the fields of that mapping. */
function unwrapped(schema: unknown): unknown {
  if (schema instanceof z.ZodUnion) return schema.options.find((each) => each instanceof z.ZodObject) ?? schema;
  return schema instanceof z.ZodOptional ? unwrapped(schema.unwrap()) : schema;
}

function schemaOfPart(schema: unknown, key: PropertyKey): unknown {
  const parent = unwrapped(schema);
  if (parent instanceof z.ZodObject) return Object.hasOwn(parent.shape, key) ? parent.shape[String(key)] : undefined;
  return parent instanceof z.ZodArray ? parent.element : undefined;
}

function dropNullFields(schema: unknown, value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, part] of Object.entries(value)) {
    const partSchema = schemaOfPart(schema, key);
    if (partSchema && part === null && isMapping(value)) delete value[key];
    else if (partSchema) dropNullFields(partSchema, part);
  }
}

function explain(
  issue: z.core.$ZodIssue,
  context: { schema: z.ZodType; input: unknown; spelling: Spelling },
): Mistake[] {
  const { path } = issue;
  const given = path.reduce<unknown>((value, key) => Object(value)[key], context.input);
  switch (issue.code) {
    case 'unrecognized_keys': {
      const object = unwrapped(path.reduce<unknown>(schemaOfPart, context.schema));
      const known = object instanceof z.ZodObject ? Object.keys(object.shape) : [];
      return issue.keys.map((key) => ({ path: [...path, key], message: `unknown field; ${suggest(key, known)}` }));
    }
    case 'invalid_value': {
      const choices = issue.values.join(', ').replace(/, (?!.*, )/, ' or ');
      return [{ path, message: `${typeof given === 'string' ? `cannot be "${given}"; it ` : ''}must be ${choices}` }];
    }
    case 'invalid_key':
      return [{ path, message: issue.issues[0]?.message ?? issue.message }];
    case 'invalid_type':
      return [{ path, message: wrongType(issue, given, context.spelling(path)) }];
    default:
      return [{ path, message: issue.message }];
  }
}

const typeNames: Record<string, string> = {
  string: 'a string',
  boolean: 'true or false',
  number: 'a number',
  int: 'a whole number',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

function wrongType(issue: z.core.$ZodIssueInvalidType, given: unknown, spelt: string | undefined): string {
  if (given === undefined) {
    return issue.path.at(-1) === 'clusterSelector' ? 'is required; {} means every cluster' : 'is required';
  }
  if (issue.message.startsWith('must ')) return issue.message;
  const expected = `must be ${typeNames[issue.expected] ?? issue.expected}`;
  if (issue.expected === 'string' && (typeof given === 'number' || typeof given === 'boolean')) {
    return spelt
      ? `${expected}, but YAML reads ${spelt} as the ${typeof given} ${given}; write "${spelt}"`
      : `${expected}; put it in quotes`;
  }
  const actual = given === null ? 'empty' : Array.isArray(given) ? 'a list' : typeNames[typeof given];
  return `${expected}, not ${actual}`;
}
