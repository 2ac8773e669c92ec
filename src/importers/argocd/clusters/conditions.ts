// Sets of clusters, described by their labels and names. Unlike selectors, these can be intersected and compared.
import type { Selector } from '../../../model/expressions/selector.ts';
import { canonicalJson } from '../../../model/values/digest.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { isAmongInCel } from '../../selectors.ts';
import { fieldOf, type KnownCluster, type Lookup } from './lookup.ts';

/** The values that one label may have, or with `except` may not have. Null stands for a missing label. */
export interface Allowed {
  readonly values: ReadonlySet<string | null>;
  readonly except: boolean;
}

/** What a cluster's labels must be, by key. */
export type Conditions = ReadonlyMap<string, Allowed>;

/** Among conditions, this key stands for the Cluster's name. No label can have it. */
export const nameKey = '';

export const oneOf = (values: Iterable<string | null>): Allowed => ({ values: new Set(values), except: false });
export const not = ({ values, except }: Allowed): Allowed => ({ values, except: !except });
export const anything = not(oneOf([]));

export const allows = ({ values, except }: Allowed, value: string | null): boolean => values.has(value) !== except;
export const isImpossible = ({ values, except }: Allowed): boolean => !except && values.size === 0;

export function both(a: Allowed, b: Allowed): Allowed {
  if (a.except && b.except) return not(oneOf([...a.values, ...b.values]));
  const [listed, other] = b.except || (!a.except && a.values.size <= b.values.size) ? [a, b] : [b, a];
  return oneOf([...listed.values].filter((value) => allows(other, value)));
}

function either(all: readonly Allowed[]): Allowed {
  const listed = oneOf(all.flatMap(({ values, except }) => (except ? [] : [...values])));
  return not(all.reduce((rest, each) => (each.except ? both(rest, not(each)) : rest), not(listed)));
}

export const narrowed = (conditions: Conditions, key: string, allowed: Allowed): Conditions =>
  new Map(conditions).set(key, both(conditions.get(key) ?? anything, allowed));

export const intersection = (a: Conditions, b: Conditions): Conditions =>
  [...b].reduce((all, [key, allowed]) => narrowed(all, key, allowed), a);

export const isEmpty = (conditions: Conditions): boolean => [...conditions.values()].some(isImpossible);

export const overlap = (a: Conditions, b: Conditions): boolean =>
  [...b].every(([key, allowed]) => !isImpossible(both(a.get(key) ?? anything, allowed)));

/** Returns whether every cluster that meets `a` meets `b`. */
export const implies = (a: Conditions, b: Conditions): boolean =>
  [...b].every(([key, allowed]) => isImpossible(both(a.get(key) ?? anything, not(allowed))));

export const valueIn = ({ sluiceName, labels }: KnownCluster, key: string): string | null =>
  key === nameKey ? sluiceName : Object.hasOwn(labels, key) ? (labels[key] ?? null) : null;

export const meets = (cluster: KnownCluster, conditions: Conditions): boolean =>
  [...conditions].every(([key, allowed]) => allows(allowed, valueIn(cluster, key)));

export function conditionsOf({ matchLabels = {}, matchExpressions = [] }: Selector): Conditions {
  const equal = Object.entries(matchLabels).map(([key, value]) => [key, oneOf([value])] as const);
  const others = matchExpressions.map(({ key, operator, values = [] }) => {
    const listed = oneOf(operator === 'In' || operator === 'NotIn' ? values : [null]);
    return [key, operator === 'In' || operator === 'DoesNotExist' ? listed : not(listed)] as const;
  });
  return [...equal, ...others].reduce<Conditions>((all, [key, allowed]) => narrowed(all, key, allowed), new Map());
}

/** Returns the conditions under which a lookup gives one of `values`, if labels and names can state them. */
export function conditionsFor(
  lookup: Lookup,
  values: ReadonlySet<string>,
  known: readonly KnownCluster[],
): Conditions | undefined {
  const { field, key = '', fallback } = lookup;
  if (field === 'labels') {
    if (fallback === undefined) return new Map([[key, oneOf(values)]]);
    return new Map([[key, oneOf([...[...values].filter(Boolean), ...(values.has(fallback) ? ['', null] : [])])]]);
  }
  if (field !== 'name' && (field !== 'server' || known.length === 0)) return undefined;
  const names = new Map(known.map((each) => [fieldOf(each, lookup), each.sluiceName]));
  return new Map([[nameKey, oneOf([...values].flatMap((each) => names.get(each) ?? (field === 'name' ? each : [])))]]);
}

const textOf = ({ values, except }: Allowed = anything): string => canonicalJson([except, [...values].sort()]);

/** Returns the conditions of `a` that `b` does not have alike. */
export const without = (a: Conditions, b: Conditions): Conditions =>
  new Map([...a].filter(([key, allowed]) => textOf(allowed) !== textOf(b.get(key))));

/** Returns the conditions that all of `sets` have alike. */
export const sharedBy = ([first = new Map(), ...rest]: readonly Conditions[]): Conditions =>
  rest.reduce((shared, each) => without(shared, without(shared, each)), first);

/** Joins the sets that differ in only one label, until none do. */
export function joined(sets: readonly Conditions[]): Conditions[] {
  let result = [...sets];
  for (const key of [...new Set(sets.flatMap((each) => [...each.keys()]))].reverse()) {
    const others = (each: Conditions): string =>
      canonicalJson(
        Object.fromEntries([...each].flatMap(([at, allowed]) => (at === key ? [] : [[at, textOf(allowed)]]))),
      );
    result = [...groupBy(result, others).values()].map((alike) =>
      without(new Map(alike[0]).set(key, either(alike.map((each) => each.get(key) ?? anything))), new Map()),
    );
  }
  return result.length < sets.length ? joined(result) : result;
}

const textsIn = ({ values }: Allowed): string[] => [...values].filter((value) => value !== null);

function celOf(key: string, allowed: Allowed): string {
  const texts = textsIn(allowed);
  if (key === nameKey && allowed.except && texts.length === 1) return `cluster.name != ${JSON.stringify(texts[0])}`;
  const has = `${JSON.stringify(key)} in cluster.labels`;
  const label = isAmongInCel(`cluster.labels[${JSON.stringify(key)}]`, texts);
  const ofLabel = allowed.values.has(null) ? `(!(${has}) || ${label})` : `${has} && ${label}`;
  const listed = key === nameKey ? isAmongInCel('cluster.name', texts) : ofLabel;
  return allowed.except ? `!(${listed})` : listed;
}

type Requirement = NonNullable<Selector['matchExpressions']>[number];

/** Returns undefined for a condition that only CEL can state. */
function requirementsOf(key: string, allowed: Allowed): Requirement[] | undefined {
  const values = textsIn(allowed);
  const listsMissing = allowed.values.has(null);
  if (key === nameKey) return undefined;
  if (allowed.except)
    return [
      ...(listsMissing ? [{ key, operator: 'Exists' as const }] : []),
      ...(values.length > 0 ? [{ key, operator: 'NotIn' as const, values }] : []),
    ];
  if (!listsMissing) return [{ key, operator: 'In', values }];
  return values.length === 0 ? [{ key, operator: 'DoesNotExist' }] : undefined;
}

/** Returns a selector for the clusters of all of `sets`. It uses CEL only where labels are not enough. */
export function selectorOf(...sets: readonly Conditions[]): Selector {
  const alternatives = joined(sets);
  const shared = sharedBy(alternatives);
  const requirements = [...shared].flatMap(([key, allowed]) => requirementsOf(key, allowed) ?? []);
  const isLabel = ({ operator, values }: Requirement): boolean => operator === 'In' && values?.length === 1;
  const labels = requirements.filter(isLabel).map(({ key, values = [] }) => [key, values[0]]);
  const matchExpressions = requirements.filter((each) => !isLabel(each));
  const allOf = (each: Conditions): string => [...each].map(([key, allowed]) => celOf(key, allowed)).join(' && ');
  const rests = alternatives.map((each) => allOf(without(each, shared)));
  const anyOf = rests.includes('') ? '' : `(${rests.join(' || ')})`;
  const cel = [allOf(new Map([...shared].filter(([key, allowed]) => !requirementsOf(key, allowed)))), anyOf];
  return {
    ...(labels.length > 0 && { matchLabels: Object.fromEntries(labels) }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
    ...(cel.some(Boolean) && { cel: cel.filter(Boolean).join(' && ') }),
  };
}
