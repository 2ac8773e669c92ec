// How Go's templates treat values. Go's int is a bigint here, and a missing value is undefined.
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { isWholeMapping, markerOf, soleLookup } from '../clusters/lookup.ts';
import { secretTypeLabel } from '../clusters/secrets.ts';
import { exportSecrets, type Field } from '../field.ts';

export const sortedEntries = (mapping: Mapping): [string, unknown][] =>
  Object.entries(mapping).sort(([a], [b]) => (a < b ? -1 : 1));

/** Formats as Go's `%v` does. A number from YAML or JSON is a float64, so a million is 1e+06. */
export function formatValue(value: unknown): string {
  if (value === undefined || value === null) return '<nil>';
  if (Array.isArray(value)) return `[${value.map(formatValue).join(' ')}]`;
  if (isMapping(value))
    return `map[${sortedEntries(value)
      .map(([key, item]) => `${key}:${formatValue(item)}`)
      .join(' ')}]`;
  if (typeof value !== 'number' || value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6))
    return String(value);
  return value.toExponential().replace(/(?<=e[-+])(?=\d$)/, '0');
}

/** Returns a value with nothing of the cluster left open in it. */
export function evaluated(value: unknown, field: Field): unknown {
  const lookup = soleLookup(value);
  if (lookup && isWholeMapping(lookup)) {
    field.valueOf({ field: 'name' });
    field.refuseIfWithheld(lookup);
    const [cluster] = field.group.known;
    if (!cluster) return field.refuse(`reads all of a cluster's ${lookup.field}; ${exportSecrets}`);
    // The label that marks a cluster's Secret is not on its Cluster, but a template sees it.
    return lookup.field === 'labels' ? { ...cluster.labels, [secretTypeLabel]: 'cluster' } : cluster.annotations;
  }
  if (lookup) return field.valueOf(lookup);
  if (Array.isArray(value)) return value.map((item) => evaluated(item, field));
  if (!isMapping(value)) return field.evaluated(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, evaluated(item, field)]));
}

export function isTrue(value: unknown, field: Field): boolean {
  const lookup = soleLookup(value);
  if (lookup && (lookup.fallback || ['name', 'nameNormalized', 'server'].includes(lookup.field))) return true;
  if (lookup?.field === 'labels' && lookup.key) return !field.equals(markerOf({ ...lookup, fallback: '' }), '');
  const plain = lookup ? evaluated(value, field) : value;
  return typeof plain === 'object' && plain !== null ? Object.keys(plain).length > 0 : Boolean(plain);
}

/** Returns the entry of a mapping, which may be the cluster's labels or annotations. */
export function entryIn(mapping: unknown, key: string, fallback?: string): unknown {
  const lookup = soleLookup(mapping);
  if (lookup && isWholeMapping(lookup)) return markerOf({ ...lookup, key, fallback });
  return isMapping(mapping) && Object.hasOwn(mapping, key) ? mapping[key] : undefined;
}
