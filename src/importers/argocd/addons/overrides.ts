// A merge generator gives one result for each combination of the labels that it selects by. A person would write one
// override for each of those labels, and so does this, wherever that gives every combination what it had.
import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { unlessEmpty } from '../../../model/values/maps.ts';
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import type { ConvertedAddon } from '../../converted.ts';
import { type Conditions, implies, joined, overlap, selectorOf, sharedBy, without } from '../clusters/conditions.ts';

type Spec = ConvertedAddon['spec'];

export interface Variant {
  readonly conditions: Conditions;
  readonly spec: Spec;
}

/** What an override may change, and the conditions of the clusters that get it. */
interface Layer {
  readonly conditions: Conditions;
  readonly fields: Pick<AuthoredChart, 'chartVersion' | 'values'>;
}

/** Returns what must be merged over `from` to give `to`. Nothing can take a key away, so the caller must check. */
function changesOf(from: Mapping, to: Mapping): Mapping {
  const changed = Object.entries(to).filter(
    ([key, value]) => !sameJson([from[key]], [value]) || !Object.hasOwn(from, key),
  );
  return Object.fromEntries(
    changed.map(([key, value]) => {
      const old = from[key];
      return [key, isMapping(old) && isMapping(value) ? changesOf(old, value) : value];
    }),
  );
}

/** Returns the base and the overrides that give each of `wanted`, if there are such. */
function layersFor(wanted: readonly Layer[]): Layer[] | undefined {
  const shared = sharedBy(joined(wanted.map(({ conditions }) => conditions)));
  // An override names the labels that its clusters have, and not those that they lack.
  const positive = (conditions: Conditions): Conditions =>
    new Map([...without(conditions, shared)].filter(([, { values, except }]) => except === values.has(null)));
  const layers: Layer[] = [];
  const resultFor = (conditions: Conditions): Mapping =>
    mergeMappings(layers.filter((layer) => implies(conditions, layer.conditions)).map(({ fields }) => fields));
  for (const { conditions, fields } of wanted.toSorted(
    (a, b) => positive(a.conditions).size - positive(b.conditions).size,
  )) {
    const changes = layers.length === 0 ? fields : unlessEmpty(changesOf(resultFor(conditions), fields));
    if (changes) layers.push({ conditions: layers.length === 0 ? new Map() : positive(conditions), fields: changes });
  }
  const isRight = ({ conditions, fields }: Layer): boolean =>
    sameJson(resultFor(conditions), fields) &&
    layers.every((layer) => implies(conditions, layer.conditions) || !overlap(conditions, layer.conditions));
  return wanted.every(isRight) ? layers : undefined;
}

/** Returns one spec for all the variants, if they differ only in values and chart versions. */
export function withOverrides(variants: readonly Variant[]): Spec | undefined {
  const rest = ({ spec }: Variant) => ({
    ...spec,
    helmCharts: spec.helmCharts?.map(({ chartVersion, values, ...fixed }) => fixed),
  });
  const [first] = variants;
  if (!first || !variants.every((each) => sameJson(rest(each), rest(first)))) return undefined;
  const helmCharts: AuthoredChart[] = [];
  for (const [index, chart] of (first.spec.helmCharts ?? []).entries()) {
    const wanted = variants.map(({ conditions, spec }) => {
      const { chartVersion, values = {} } = spec.helmCharts?.[index] ?? chart;
      return { conditions, fields: chartVersion ? { chartVersion, values } : { values } };
    });
    const [base, ...others] = layersFor(wanted) ?? [];
    if (!base) return undefined;
    const overrides = others.map(({ conditions, fields }) => ({ selector: selectorOf(conditions), ...fields }));
    helmCharts.push({
      ...chart,
      ...base.fields,
      values: unlessEmpty(base.fields.values),
      overrides: unlessEmpty(overrides),
    });
  }
  return { ...first.spec, helmCharts: unlessEmpty(helmCharts) };
}
