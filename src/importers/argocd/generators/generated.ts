import { canonicalJson } from '../../../model/values/digest.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { type Allowed, allows } from '../clusters/conditions.ts';
import type { ClusterGroup } from '../clusters/group.ts';
import { hasMarkers, soleLookup } from '../clusters/lookup.ts';
import type { Field } from '../field.ts';
import type { Parameters } from '../templates/render.ts';

/** The parameters of one Application, or of one for each cluster of a group. */
export interface Generated {
  readonly parameters: Parameters;
  readonly group: ClusterGroup;
  /** The parameters come from a cluster generator. */
  readonly isPerCluster: boolean;
  /** Equal for all that differ only in their clusters, such as those of one list element. */
  readonly origin: string;
}

/** Returns whether a text that may have markers, or its absence, is among the allowed values. */
export function isAllowed(text: string | undefined, allowed: Allowed, field: Field): boolean {
  const lookup = soleLookup(text);
  if (text === undefined) return allows(allowed, null);
  if (lookup?.field === 'labels' && lookup.fallback === undefined)
    return field.group.meets(new Map([[lookup.key ?? '', allowed]]));
  if (lookup?.field === 'annotations') return allows(allowed, field.valueOf(lookup) ?? null);
  return (
    field.isAmong(
      text,
      [...allowed.values].filter((value) => value !== null),
    ) !== allowed.except
  );
}

const sameKey = (a: unknown, b: unknown, field: Field): boolean =>
  typeof a === 'string' && typeof b === 'string' ? field.equals(a, b) : canonicalJson(a) === canonicalJson(b);

/** Returns a function that finds what one generator of a merge has for some merge keys. */
export function finderByKeys(generated: readonly Generated[], keysOf: (each: Generated) => unknown[]) {
  const all = generated.map((each) => ({ each, keys: keysOf(each) }));
  const byKeys = groupBy(all, ({ keys }) => canonicalJson(keys));
  const areListed = !hasMarkers([...byKeys.keys()]);
  return (wanted: unknown[], field: Field): Generated | undefined => {
    const applies = ({ each }: { each: Generated }): boolean => field.group.meets(each.group.conditions);
    if (!areListed)
      return all.find((one) => one.keys.every((key, at) => sameKey(key, wanted[at], field)) && applies(one))?.each;
    // The clusters that the list does not have are set apart at once, and stay one group.
    const isListed = (key: unknown, at: number): boolean =>
      !hasMarkers(key) ||
      field.isAmong(
        String(key),
        all.map(({ keys }) => String(keys[at])),
      );
    return wanted.every(isListed) ? byKeys.get(canonicalJson(field.evaluated(wanted)))?.find(applies)?.each : undefined;
  };
}

/** Maps what was generated, for each part of its group that `map` tells apart. */
export async function eachPart(
  generated: readonly Generated[],
  field: Field,
  map: (each: Generated, part: Field) => Generated[] | Promise<Generated[]>,
): Promise<Generated[]> {
  const results: Generated[][][] = [];
  for (const each of generated)
    results.push(await field.for(each.group).forEachPart((part) => map({ ...each, group: part.group }, part)));
  return results.flat(2);
}
