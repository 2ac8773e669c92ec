// helmfile fetches a `ref+` value from a secret manager whenever it runs. An Addon reads a Secret of Sluice's instead.
import type { AuthoredSource } from '../../../helm/release/spec/chart.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import { isMapping, type Mapping, textsIn } from '../../../model/values/merge.ts';
import type { FieldLocation } from '../../report.ts';

export const hasReference = (value: unknown): boolean => textsIn(value).some((text) => /ref\+\w+:\/\//.test(text));

/** Returns the values without their references, and an entry of `valuesFrom` for each of those. */
export function splitReferences(all: Mapping, secretName: string, location: FieldLocation) {
  const valuesFrom: AuthoredSource[] = [];
  const keys: string[] = [];
  const sourceOf = (path: string[]): AuthoredSource => {
    const readable = path.join('.').replaceAll(/[^-\w.]/g, '_');
    const key = keys.includes(readable) ? `${readable}-${keys.length}` : readable;
    keys.push(key);
    return { secretRef: { name: secretName, key } };
  };
  const plainPartOf = (mapping: Mapping, above: string[]): Mapping => {
    const entries = Object.entries(mapping).flatMap(([key, value]) => {
      const path = [...above, key];
      if (!hasReference(value)) return [[key, value]];
      if (isMapping(value)) {
        const rest = plainPartOf(value, path);
        return Object.keys(rest).length > 0 ? [[key, rest]] : [];
      }
      const targetPath = path.map((step) => step.replaceAll('.', '\\.')).join('.');
      if (typeof value === 'string') valuesFrom.push({ ...sourceOf(path), targetPath });
      else location.refuse(`the list ${formatPath(path)} has a ref+ value; put that list into a file of secrets`);
      return [];
    });
    return Object.fromEntries(entries);
  };
  const values = plainPartOf(all, []);
  const message = `Create the Secret ${secretName}, with the text that these values get from ref+: ${keys.join(', ')}.`;
  if (keys.length > 0) location.warn('SecretToCreate', message);
  return { values, valuesFrom };
}
