import type { Environment } from '@marcbachmann/cel-js';
import { celCause, celEnvironment, compileWithin, type Evaluation, patternProblem } from './cel.ts';
import type { Labelled } from './expression.ts';

/** What a gate's condition sees besides `cluster`, by the gate's source. */
const variables = {
  prometheus: { value: 'double', labels: 'map<string, string>' },
  http: { status: 'int', headers: 'map<string, string>', body: 'string', json: 'dyn' },
  cel: { object: 'dyn' },
} as const;

export type GateSource = keyof typeof variables;

/** The same variables in JavaScript, where a CEL int is a bigint. */
interface ConditionVariables {
  prometheus: { value: number; labels: ReadonlyMap<string, string> };
  http: { status: bigint; headers: ReadonlyMap<string, string>; body: string; json: unknown };
  cel: { object: unknown };
}

const arithmetic: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

/** Lets doubles and ints be mixed. Samples and JSON numbers are doubles, and plain CEL would refuse `value * 100`. */
function mixingNumbers(environment: Environment): Environment {
  for (const [sign, operate] of Object.entries(arithmetic)) {
    environment.registerOperator(`double ${sign} int: double`, (a: number, b: bigint) => operate(a, Number(b)));
    environment.registerOperator(`int ${sign} double: double`, (a: bigint, b: number) => operate(Number(a), b));
  }
  return environment.registerOperator('double == int', (a: number, b: bigint) => a === Number(b));
}

const environments = new Map<GateSource, Environment>();

function environmentOf(source: GateSource): Environment {
  let environment = environments.get(source);
  if (!environment) {
    environment = mixingNumbers(celEnvironment());
    environment.registerVariable({ name: 'cluster', schema: { name: 'string', labels: 'map<string, string>' } });
    for (const [name, type] of Object.entries(variables[source])) environment.registerVariable(name, type);
    environments.set(source, environment);
  }
  return environment;
}

export function conditionProblem(source: GateSource, condition: string): string | undefined {
  const { valid, type, error } = environmentOf(source).check(condition);
  if (!valid)
    return `is not valid CEL over ${Object.keys(variables[source]).join(', ')} and cluster: ${celCause(error)}`;
  if (type !== 'bool' && type !== 'dyn') return `must give a bool, but gives a ${type}`;
  return patternProblem(environmentOf(source), condition);
}

/** This is enough to go several times through the largest answer that a gate reads. */
const stepsPerCheck = 5_000_000;

/** Compiles a valid condition for one cluster. */
export function compileCondition<From extends GateSource>(source: From, condition: string, { name, labels }: Labelled) {
  const program = compileWithin(stepsPerCheck, environmentOf(source), condition);
  const cluster = { name, labels: new Map(Object.entries(labels)) };
  return (facts: ConditionVariables[From]): Evaluation => program({ ...facts, cluster });
}
