import type { z } from 'zod';
import type { FieldPath } from '../resources/resource.ts';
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

/** Returns a value that `substitute` turns back into `value`. */
export const escapePlaceholders = <Value>(value: Value): Value =>
  mapStrings(value, (text) => text.replaceAll('${{', () => '$${{')) as Value;

export function hasValidPlaceholders(given: unknown, context: z.RefinementCtx): void {
  for (const { path, message } of placeholderProblems(given))
    context.addIssue({ code: 'custom', path: [...path], message });
}

function scalarOf(expression: string, cluster: Labelled): string | number | boolean {
  const { value, error } = evaluate(expression, cluster);
  const failure = (cause: string) =>
    new SubstitutionError(`\${{${expression}}} fails for cluster ${cluster.name}: ${cause}`);
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value !== 'number' && typeof value !== 'bigint')
    throw failure(error ?? 'it must give a string, a number or a boolean');
  if (typeof value === 'bigint' ? Number.isSafeInteger(Number(value)) : Number.isFinite(value)) return Number(value);
  throw failure('JSON cannot hold the number that it gives; wrap it in string() to pass it as text');
}

/**
 * Replaces `${{ CEL }}` in the strings of an already parsed value, so that a label can never become structure.
 * A string that is one placeholder and nothing else takes the type of its result.
 */
export function substitute<Value>(value: Value, cluster: Labelled): Value {
  return mapStrings(value, (text) => {
    if (text === nullPlaceholder) return null;
    const [first] = text.matchAll(placeholder);
    if (first?.[0] === text && first[1] !== undefined) return scalarOf(first[1], cluster);
    return text.replace(placeholder, (_, expression?: string) =>
      expression === undefined ? '${{' : String(scalarOf(expression, cluster)),
    );
  }) as Value;
}

/**
 * Substitutes for a caller that only compares. A placeholder that cannot be filled stays, and is reported when
 * rendering.
 */
export function substituteIfPossible<Value>(value: Value, cluster: Labelled): Value {
  try {
    return mapStrings(value, (text) => String(substitute(text, cluster))) as Value;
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
