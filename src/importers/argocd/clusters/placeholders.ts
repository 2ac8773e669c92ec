// Turns markers into placeholders. Argo CD pastes a cluster's text into YAML and then parses it, while Sluice fills in
// what is already parsed. Where a known cluster shows that the two differ, the field is evaluated at once instead.
import { mapStrings, resultOf } from '../../../model/expressions/substitution.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { parseAllYaml, resolveScalar, YamlError } from '../../../yaml/index.ts';
import type { Field } from '../field.ts';
import { yamlAt } from '../yaml.ts';
import {
  celOf,
  describeLookup,
  fieldOf,
  hasMarkers,
  type KnownCluster,
  type Lookup,
  lookupsIn,
  markerOf,
  replaceMarkers,
  soleLookup,
  withPlaceholders,
} from './lookup.ts';
import type { ClusterRegistry } from './registry.ts';

const distinctLookupsIn = (value: unknown): Lookup[] =>
  [...groupBy(lookupsIn(value), markerOf).values()].map(([first]) => first);

const replaced = (value: unknown, marker: string, text: string): unknown =>
  mapStrings(value, (each) => each.replaceAll(marker, () => text));

/** Returns the texts that a lookup gives for the known clusters of a group, each once. */
export const knownValuesOf = (lookup: Lookup, clusters: readonly KnownCluster[]): string[] => [
  ...new Set(clusters.flatMap((each) => fieldOf(each, lookup) ?? [])),
];

/** Returns the CEL that gives a text its type. helm's `--set` knows fewer types than YAML does. */
function typed(cel: string, { typedBy }: Lookup): string {
  if (typedBy === 'set') return `${cel}.matches('^(true|false|0|[1-9][0-9]*)$') ? scalar(${cel}) : ${cel}`;
  return typedBy ? `scalar(${cel})` : cel;
}

const typedValue = (text: string, lookup: Lookup): unknown =>
  resultOf(typed(JSON.stringify(text), lookup), { name: '', labels: {} }).value;

/**
 * Returns the marker of a lookup that stands alone, where text may become a number or a boolean. If it is text for every
 * known cluster, it is taken to be text for all, which gives a plainer placeholder.
 */
export function typedMarker(lookup: Lookup, typedBy: Lookup['typedBy'], field: Field): string {
  const values = knownValuesOf(lookup, field.group.nearest);
  const isTyped = (text = '_'): boolean => typeof typedValue(text, { ...lookup, typedBy }) !== 'string';
  const mayBeTyped = lookup.key !== undefined && (values.length === 0 || [...values, lookup.fallback].some(isTyped));
  return markerOf(mayBeTyped ? { ...lookup, typedBy } : lookup);
}

/** Such a text means the same to YAML and to `--set`, wherever it is pasted. */
const isInert = (text: string): boolean =>
  /^[A-Za-z][-\w./:@]*\w$/.test(text) && resolveScalar(text) === text && !/^(true|false|null)$/i.test(text);

/**
 * Returns `text` with only those markers left that `parse` can pass through. For the others, some known cluster has a
 * value that changes what is parsed, such as a list. `parse` returns undefined for an invalid text.
 */
export function withSafeMarkers(text: string, field: Field, parse: (text: string) => unknown): string {
  const unsafe = distinctLookupsIn(text).find((lookup) => {
    const marker = markerOf(lookup);
    return knownValuesOf(lookup, field.group.known).some((value) => {
      if (isInert(value)) return false;
      const filled = mapStrings(parse(text), (each) => {
        const sole = soleLookup(each);
        return sole && markerOf({ ...sole, typedBy: undefined }) === marker
          ? typedValue(value, sole)
          : replaced(each, marker, value);
      });
      return !sameJson([filled], [parse(text.replaceAll(marker, () => value || (lookup.fallback ?? '')))]);
    });
  });
  if (!unsafe) return text;
  const value = field.evaluated(markerOf(unsafe));
  return withSafeMarkers(
    text.replaceAll(markerOf(unsafe), () => value),
    field,
    parse,
  );
}

/** Parses a field that holds YAML mappings, and in which a template has left markers. */
export function yamlWithMarkers(text: string, field: Field): unknown[] {
  const unquoted = (scalar: string) => {
    const lookup = soleLookup(scalar);
    return lookup ? typedMarker(lookup, 'yaml', field) : resolveScalar(scalar);
  };
  const parse = (each: string): unknown[] | undefined => {
    try {
      return parseAllYaml(each, { unquoted });
    } catch (error) {
      if (error instanceof YamlError) return undefined;
      throw error;
    }
  };
  // A marker may stand for whole lines of YAML.
  const isWhole = parse(text)?.every(isMapping) || field.group.known.length === 0;
  return yamlAt(field, isWhole ? withSafeMarkers(text, field, parse) : field.evaluated(text), undefined, { unquoted });
}

function withEvaluatedKeys(value: unknown, field: Field): unknown {
  if (Array.isArray(value)) return value.map((item) => withEvaluatedKeys(item, field));
  if (!isMapping(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [field.evaluated(key), withEvaluatedKeys(item, field)]),
  );
}

/** Returns whether the placeholder of a lookup gives each known cluster what Argo CD gives it. */
function suitsPlaceholder(lookup: Lookup, clusters: ClusterRegistry, field: Field): boolean {
  const { known } = field.group;
  if (lookup.field === 'project') return false;
  if (lookup.field === 'server') return known.every((each) => clusters.hasSecret(each));
  if (lookup.key !== undefined) return !lookup.fallback || !knownValuesOf(lookup, known).includes('');
  return known.every(
    (each) => fieldOf(each, lookup) === each.sluiceName || (lookup.field === 'name' && clusters.hasSecret(each)),
  );
}

function checkPresence(lookup: Lookup, field: Field): void {
  field.refuseIfWithheld(lookup);
  const lacking = field.group.known
    .filter((each) => fieldOf(each, lookup) === undefined)
    .map(({ sluiceName }) => sluiceName);
  if (lookup.fallback === undefined && lacking.length > 0)
    field.warn(
      'ClusterLacksValue',
      `Sluice refuses the Addon until ${listNames(lacking, lacking.length)} can fill in the ${describeLookup(lookup)}. Argo CD renders a stand-in text there.`,
    );
}

/** Returns a value as an Addon has it: with `${{` escaped, and with a placeholder for each marker. */
export function toPlaceholders<Value>(value: Value, clusters: ClusterRegistry, field: Field): Value {
  const unsuited = new Set(
    distinctLookupsIn(value)
      .filter((lookup) => !suitsPlaceholder(lookup, clusters, field))
      .map(markerOf),
  );
  const settle = (lookup: Lookup): string =>
    unsuited.has(markerOf(lookup)) ? field.evaluated(markerOf(lookup)) : markerOf(lookup);
  const settled = hasMarkers(value)
    ? mapStrings(withEvaluatedKeys(value, field), (text) => replaceMarkers(text, settle))
    : value;
  for (const lookup of distinctLookupsIn(settled)) checkPresence(lookup, field);
  const cel = (lookup: Lookup): string => typed(celOf(lookup, clusters.isRenamed), lookup);
  return mapStrings(settled, (text) => withPlaceholders(text, cel)) as Value;
}
