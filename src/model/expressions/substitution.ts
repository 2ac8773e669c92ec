import type { z } from 'zod';
import { messageOf } from '../reporting/errors.ts';
import type { FieldPath } from '../resources/resource.ts';
import { isMapping, type Mapping, mergeMappings } from '../values/merge.ts';
import type { Evaluation } from './cel.ts';
import { evaluate, expressionProblem, type Labelled } from './expression.ts';

/** `$${{` is the escape for a literal `${{`. A placeholder that is never closed has no second group. */
const placeholder = /\$\$\{\{|\$\{\{(?:(.*?)(\}\}))?/gs;

export class SubstitutionError extends Error {}

export function mapStrings(
  value: unknown,
  change: (text: string, path: FieldPath) => unknown,
  path: FieldPath = [],
): unknown {
  if (typeof value === 'string') return change(value, path);
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, change, [...path, index]));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapStrings(item, change, [...path, key])]),
  );
}

/** Lists every `${{ … }}` in `value` that could not be evaluated for any cluster. */
export function placeholderProblems(value: unknown): { path: FieldPath; message: string }[] {
  const problems: { path: FieldPath; message: string }[] = [];
  mapStrings(value, (text, path) => {
    for (const [whole, expression] of text.matchAll(placeholder)) {
      if (whole === '$${{') continue;
      const problem = expression === undefined ? 'is never closed with }}' : expressionProblem(expression);
      if (problem) problems.push({ path, message: `${whole} ${problem} (write $\${{ for a literal \${{)` });
      // No later placeholder is closed either, and each would be searched to the end of the text.
      if (expression === undefined) break;
    }
  });
  return problems;
}

/** Lists the CEL expressions in the placeholders of `value`, each once. */
export function expressionsIn(value: unknown): string[] {
  const expressions = new Set<string>();
  mapStrings(value, (text) => {
    for (const [, expression] of text.matchAll(placeholder)) if (expression) expressions.add(expression);
  });
  return [...expressions];
}

/** Splits a string at its placeholders, and returns the literal text before, between and after them. */
export function textAroundPlaceholders(text: string): string[] {
  const parts = [''];
  let position = 0;
  for (const { 0: whole, 1: expression, index } of text.matchAll(placeholder)) {
    parts.push(`${parts.pop()}${text.slice(position, index)}${expression === undefined ? '${{' : ''}`);
    if (expression !== undefined) parts.push('');
    position = index + whole.length;
  }
  return parts.with(-1, `${parts.at(-1)}${text.slice(position)}`);
}

/** Returns whether `text` is `parts` with anything between them, as `textAroundPlaceholders` gives those. */
export function fitsAround(parts: readonly string[], text: string): boolean {
  const [first = '', ...rest] = parts;
  const last = rest.pop();
  if (last === undefined) return text === first;
  let position = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.startsWith(first) && text.slice(position).endsWith(last);
}

/** Returns a value that `substitute` turns back into `value`. */
export const escapePlaceholders = <Value>(value: Value): Value =>
  mapStrings(value, (text) => text.replaceAll('${{', () => '$${{')) as Value;

export function hasValidPlaceholders(given: unknown, context: z.RefinementCtx): void {
  for (const { path, message } of placeholderProblems(given))
    context.addIssue({ code: 'custom', path: [...path], message });
}

/** Converts the result of an expression. Throws if JSON cannot hold it. */
function toJson(value: unknown): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number' || typeof value === 'bigint') {
    if (typeof value === 'bigint' ? Number.isSafeInteger(Number(value)) : Number.isFinite(value)) return Number(value);
    throw new Error('JSON cannot hold the number that it gives; wrap it in string() to pass it as text');
  }
  if (Array.isArray(value)) return value.map(toJson);
  const isPlain = isMapping(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (!isPlain && !(value instanceof Map))
    throw new Error('it must give a string, a number, a boolean, a list or a map');
  const entries = value instanceof Map ? [...value] : Object.entries(Object(value));
  return Object.fromEntries(entries.map(([key, item]) => [key, toJson(item)]));
}

/** Returns the JSON that the expression of a placeholder gives for a cluster, or why it gives none. */
export function resultOf(expression: string, cluster: Labelled): Evaluation {
  const evaluation = evaluate(expression, cluster);
  try {
    return evaluation.error === undefined ? { value: toJson(evaluation.value) } : evaluation;
  } catch (error) {
    return { error: messageOf(error) };
  }
}

const failure = (expression: string, { name }: Labelled, cause: string): SubstitutionError =>
  new SubstitutionError(`\${{${expression}}} fails for cluster ${name}: ${cause}`);

function jsonOf(expression: string, cluster: Labelled): unknown {
  const { value, error } = resultOf(expression, cluster);
  if (error !== undefined) throw failure(expression, cluster, error);
  return value;
}

function textOf(expression: string, cluster: Labelled): string {
  const value = jsonOf(expression, cluster);
  if (typeof value !== 'object') return String(value);
  throw failure(expression, cluster, 'within text, it must give a string, a number or a boolean');
}

/** Returns the expression of a string that is one placeholder and nothing else. */
function soleExpressionOf(text: string): string | undefined {
  const [first] = text.matchAll(placeholder);
  return first?.[0] === text ? first[1] : undefined;
}

/** Replaces each `${{ CEL }}` in a string that must stay one, such as a name or a URL. */
export const substituteInText = (text: string, cluster: Labelled): string =>
  text.replace(placeholder, (_, expression?: string) =>
    expression === undefined ? '${{' : textOf(expression, cluster),
  );

/**
 * Replaces `${{ CEL }}` in the strings of an already parsed value, so that text can never become structure.
 * A string that is one placeholder and nothing else takes the type of its result, which may be a list or a map.
 */
export function substitute<Value>(value: Value, cluster: Labelled): Value {
  return mapStrings(value, (text) => {
    const expression = soleExpressionOf(text);
    return expression === undefined ? substituteInText(text, cluster) : jsonOf(expression, cluster);
  }) as Value;
}

/**
 * Merges layers of values as `mergeMappings` does, and fills in their placeholders. A map that a placeholder gives is
 * merged like one that was written out. A placeholder that a later layer replaces need not be fillable.
 */
export function substituteMerged(layers: readonly (Mapping | undefined)[], cluster: Labelled): Mapping {
  const fillIfMap = (text: string): unknown => {
    const expression = soleExpressionOf(text);
    const { value } = expression === undefined ? {} : resultOf(expression, cluster);
    return isMapping(value) ? escapePlaceholders(value) : text;
  };
  const present = layers.filter((layer) => layer !== undefined);
  return substitute(
    mergeMappings(present.length > 1 ? (mapStrings(present, fillIfMap) as Mapping[]) : present),
    cluster,
  );
}

/**
 * Substitutes for a caller that only compares. A placeholder that cannot be filled stays, and is reported when
 * rendering.
 */
export function substituteIfPossible<Value>(value: Value, cluster: Labelled): Value {
  try {
    return mapStrings(value, (text) => substituteInText(text, cluster)) as Value;
  } catch (error) {
    if (error instanceof SubstitutionError) return value;
    throw error;
  }
}

/**
 * This placeholder stands for a null where one would be lost: `kubectl apply` drops nulls unless it applies
 * server-side.
 */
export const nullPlaceholder = '${{ null }}';

/** Turns each `nullPlaceholder` into null, so that both spellings make the same revision. */
export const withNulls = <Value>(value: Value): Value =>
  JSON.stringify(value)?.includes(nullPlaceholder)
    ? (mapStrings(value, (text) => (text === nullPlaceholder ? null : text)) as Value)
    : value;

export const hasPlaceholders = (value: unknown): boolean => JSON.stringify(value).includes('${{');
