import type { Environment } from '@marcbachmann/cel-js';
import type { Labels } from '../values/labels.ts';
import { isMapping } from '../values/merge.ts';
import type { Vars } from '../values/vars.ts';
import { celCause, celEnvironment, compileWithin, type Evaluation, patternProblem } from './cel.ts';

/** What CEL expressions see as `cluster`. */
export interface Labelled {
  readonly name: string;
  readonly labels: Labels;
  readonly vars?: Vars;
}

/** Returns the number or boolean that YAML would make of a label's text, and otherwise the text itself. */
function scalar(text: string): string | number | boolean {
  if (/^(0|[1-9]\d{0,14})(\.\d+)?$/.test(text)) return Number(text);
  if (/^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return true;
  return /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text) ? false : text;
}

/** Selectors see no variables, so that an edit of one never moves a cluster to another stage or out of a change. */
const fieldsOfCluster = {
  selector: { name: 'string', labels: 'map<string, string>' },
  placeholder: { name: 'string', labels: 'map<string, string>', vars: 'map<string, dyn>' },
};
type Usage = keyof typeof fieldsOfCluster;

const environments: Partial<Record<Usage, Environment>> = {};

function environment(usage: Usage): Environment {
  environments[usage] ??= celEnvironment()
    .registerFunction('scalar(string): dyn', scalar)
    .registerVariable({ name: 'cluster', schema: fieldsOfCluster[usage] });
  return environments[usage];
}

/** An expression runs for every cluster of the fleet, and a usual one takes a few dozen steps. */
const stepsPerCluster = 100_000;

const programs = new Map<string, ReturnType<typeof compileWithin>>();

/** Returns what is wrong with the expression of a selector or a placeholder, if anything. */
export function expressionProblem(expression: string, usage: Usage = 'placeholder'): string | undefined {
  const { valid, type, error } = environment(usage).check(expression);
  const fields =
    usage === 'selector' ? 'cluster.name and cluster.labels' : 'cluster.name, cluster.labels and cluster.vars';
  if (!valid) return `is not valid CEL over ${fields}: ${celCause(error)}`;
  if (usage === 'selector' && type !== 'bool' && type !== 'dyn') return `must give a bool, but gives a ${type}`;
  const pattern = patternProblem(environment(usage), expression);
  if (pattern) return pattern;
  const trial = evaluate(expression, { name: '', labels: {} });
  return trial.isTooCostly ? `is too costly: ${trial.error}` : undefined;
}

/** Converts JSON for CEL. As in Kubernetes, a whole number is an int, so that `cluster.vars.replicas + 1` works. */
function toCel(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toCel);
  if (isMapping(value)) return new Map(Object.entries(value).map(([key, item]) => [key, toCel(item)]));
  return Number.isSafeInteger(value) ? BigInt(Number(value)) : value;
}

const convertedVars = new WeakMap<Vars, unknown>();
const noVars: Vars = {};

/** Evaluates a valid expression. Reading a missing label or variable is an error, as everywhere in CEL. */
export function evaluate(expression: string, { name, labels, vars = noVars }: Labelled): Evaluation {
  let program = programs.get(expression);
  if (!program) {
    program = compileWithin(stepsPerCluster, environment('placeholder'), expression);
    programs.set(expression, program);
  }
  if (!convertedVars.has(vars)) convertedVars.set(vars, toCel(vars));
  return program({ cluster: { name, labels: new Map(Object.entries(labels)), vars: convertedVars.get(vars) } });
}
