import type { Environment } from '@marcbachmann/cel-js';
import type { Labels } from '../values/labels.ts';
import { celCause, celEnvironment, compileWithin, type Evaluation, patternProblem } from './cel.ts';

/** What CEL expressions see as `cluster`. */
export interface Labelled {
  readonly name: string;
  readonly labels: Labels;
}

/** Returns the number or boolean that YAML would make of a label's text, and otherwise the text itself. */
function scalar(text: string): string | number | boolean {
  if (/^(0|[1-9]\d{0,14})(\.\d+)?$/.test(text)) return Number(text);
  if (/^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return true;
  return /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text) ? false : text;
}

let shared: Environment | undefined;

function environment(): Environment {
  shared ??= celEnvironment()
    .registerFunction('scalar(string): dyn', scalar)
    .registerVariable({ name: 'cluster', schema: { name: 'string', labels: 'map<string, string>' } });
  return shared;
}

/** An expression runs for every cluster of the fleet, and a usual one takes a few dozen steps. */
const stepsPerCluster = 100_000;

const programs = new Map<string, ReturnType<typeof compileWithin>>();

/** Returns what is wrong with an expression, if anything. `type` is the CEL type that it must have. */
export function expressionProblem(expression: string, type?: string): string | undefined {
  const result = environment().check(expression);
  if (!result.valid) return `is not valid CEL over cluster.name and cluster.labels: ${celCause(result.error)}`;
  if (type && result.type !== type && result.type !== 'dyn') return `must give a ${type}, but gives a ${result.type}`;
  const pattern = patternProblem(environment(), expression);
  if (pattern) return pattern;
  const trial = compileWithin(stepsPerCluster, environment(), expression)({ cluster: { name: '', labels: new Map() } });
  return trial.isTooCostly ? `is too costly: ${trial.error}` : undefined;
}

/** Evaluates a valid expression. Reading a label that the cluster lacks is an error, as everywhere in CEL. */
export function evaluate(expression: string, { name, labels }: Labelled): Evaluation {
  let program = programs.get(expression);
  if (!program) {
    program = compileWithin(stepsPerCluster, environment(), expression);
    programs.set(expression, program);
  }
  return program({ cluster: { name, labels: new Map(Object.entries(labels)) } });
}
