// Values that come from a Secret. The Addon refers to the Secret, and never has the value.
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { resolveScalar, toYaml } from '../../../yaml/index.ts';
import type { FieldLocation } from '../../report.ts';
import type { ValuePath } from '../../set-flag.ts';
import type { EnvironmentContext } from '../context.ts';
import type { Reference } from '../objects.ts';
import { plaintextOf } from '../secrets.ts';
import type { SecretLayer } from './layers.ts';
import { nestedUnder } from './set-value.ts';

export interface SecretValue {
  readonly reference: Reference;
  readonly key: string;
  readonly path: ValuePath;
  readonly optional?: boolean;
  /** How Flux reads the text, unless it takes it as it is. */
  readonly parse?: (text: string) => unknown;
  readonly at: FieldLocation;
}

export const isTargetPath = (path: ValuePath): boolean =>
  path.every((key) => typeof key === 'string' && /^[^[\\]+$/.test(key));

/** Returns the layer that sets one value from a Secret. The path must be one that `isTargetPath` accepts. */
export function secretValueLayer(given: SecretValue, { index, secrets, environment }: EnvironmentContext): SecretLayer {
  const { reference, key, path, optional, parse, at } = given;
  const use = { reference, object: index.use(reference), environment, at };
  const text = plaintextOf(use.object)?.[key];
  const value = text !== undefined && parse ? parse(text) : text;
  // Sluice's targetPath always gives a string, so any other value is kept as a mapping of values.
  if (value !== text) {
    const name = secrets.add(use, { [key]: toYaml(nestedUnder(path, value)) });
    return { path, source: { secretRef: { name, key } } };
  }
  if (text === undefined && parse)
    at.warn(
      'FluxBehaviourDiffers',
      "Sluice takes a Secret's text as a string. Flux would read a number or a boolean as such, and remove quotes.",
    );
  const targetPath = path.map((each) => String(each).replaceAll('.', '\\.')).join('.');
  return { path, source: { secretRef: { name: secrets.nameOf(use), key, ...(optional && { optional }) }, targetPath } };
}

/** Takes out each value that is nothing but a variable from a Secret, and returns a layer for it. */
export function withoutSecretVariables(values: Mapping, at: FieldLocation, context: EnvironmentContext) {
  const layers: SecretLayer[] = [];
  function isTaken(value: unknown, path: ValuePath): boolean {
    const variable = typeof value === 'string' ? context.markers.variableOf(value) : undefined;
    if (!variable?.secret || !isTargetPath(path)) return false;
    const parse = variable.isQuoted ? undefined : resolveScalar;
    layers.push(secretValueLayer({ reference: variable.secret, key: variable.name, path, parse, at }, context));
    return true;
  }
  function rest(mapping: Mapping, above: ValuePath): Mapping {
    const entries = Object.entries(mapping).flatMap(([name, value]): [string, unknown][] => {
      const path = [...above, name];
      if (!isMapping(value) || Object.keys(value).length === 0) return isTaken(value, path) ? [] : [[name, value]];
      const remaining = rest(value, path);
      return Object.keys(remaining).length > 0 ? [[name, remaining]] : [];
    });
    return Object.fromEntries(entries);
  }
  return { values: rest(values, []), layers };
}
