import { Environment, EvaluationError } from '@marcbachmann/cel-js';
import { messageOf } from '../../../model/errors.ts';
import type { Evaluation } from '../../../model/expression.ts';

let shared: Environment | undefined;

function environment(): Environment {
  shared ??= new Environment({ enableOptionalTypes: true })
    .registerVariable('object', 'dyn')
    .registerVariable('value', 'dyn');
  return shared;
}

export function expressionProblem(expression: string, expected: 'bool' | 'int'): string | undefined {
  const { valid, type, error } = environment().check(expression);
  if (!valid) return `is not valid CEL over object and value: ${error?.summary}`;
  return type === expected || type === 'dyn' ? undefined : `must be of type ${expected}, but is of type ${type}`;
}

/** Numbers in objects are doubles. */
const javaScriptTypes = { bool: ['boolean'], int: ['bigint', 'number'] };

/** Compiles a valid expression. */
export function compile(expression: string, expected: 'bool' | 'int') {
  const program = environment().parse(expression);
  return (facts: { object: unknown; value: unknown }): Evaluation => {
    try {
      const value = program(facts);
      return javaScriptTypes[expected].includes(typeof value) ? { value } : { error: `it gives no ${expected}` };
    } catch (error) {
      return { error: error instanceof EvaluationError ? error.summary : messageOf(error) };
    }
  };
}
