import { mapStrings } from '../expressions/substitution.ts';
import { withheld, withoutSecretData } from '../resources/secret.ts';
import type { Mistake } from '../validation/schema-errors.ts';
import { isMapping } from '../values/merge.ts';
import { looksSecret, mapScalars, type StringOrNumber } from './secret-values.ts';

/** Replaces each value in `values` that may be secret. */
export const replaceSecretValues = <Values>(
  values: Values,
  standIn: (secret: StringOrNumber) => StringOrNumber,
): Values => mapScalars(values, (scalar, keys) => (looksSecret(scalar, keys) ? standIn(scalar) : scalar)) as Values;

/**
 * Replaces each value in a manifest that may be secret. The metadata stays, and so does a whole CRD, whose schema only
 * names secrets.
 */
export function replaceInManifest<Manifest extends Record<string, unknown>>(
  manifest: Manifest,
  standIn: (secret: StringOrNumber) => StringOrNumber,
): Manifest {
  const { apiVersion, kind, metadata, storedData, ...body } = manifest;
  return kind === 'CustomResourceDefinition' ? manifest : { ...manifest, ...replaceSecretValues(body, standIn) };
}

/** These fields hold free-form input: a chart's values and values files, variables, and gates' requests and Jobs. */
const freeFields = ['values', 'files', 'vars', 'http', 'prometheus', 'job'];

function withholdFreeFields(value: unknown, field: string): unknown {
  // A patch is YAML text, in which a secret cannot be told from the rest.
  if (field === 'patch' && typeof value === 'string') return withheld;
  if (Array.isArray(value)) return value.map((item) => withholdFreeFields(item, ''));
  if (!isMapping(value)) return value;
  if (field === 'inline') return replaceInManifest(value, () => withheld);
  if (freeFields.includes(field)) return replaceSecretValues(value, () => withheld);
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withholdFreeFields(part, key)]));
}

/**
 * Returns a resource as the API shows it: without the data of any Secret in it, and without values that may be secret.
 */
export const withholdSecrets = (resource: unknown): unknown => withholdFreeFields(withoutSecretData(resource), '');

/**
 * Finds the placeholders that `withholdSecrets` has left in a spec. If applied, one would replace the real value on
 * every cluster.
 */
export function withheldValuesIn(spec: unknown): Mistake[] {
  const mistakes: Mistake[] = [];
  const message = 'stands for a value that a server did not show; put the real value back, or refer to a Secret';
  mapStrings(spec, (text, path) => text === withheld && mistakes.push({ path: ['spec', ...path], message }));
  return mistakes;
}
