// Merges the variants of one chart into a chart with overrides, such that every cluster gets what its variant had.
import type { AuthoredChart, AuthoredSource } from '../../helm/release/spec/chart.ts';
import { sameJson } from '../../model/values/digest.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import { intersectionOfSelectors, unionOfSelectors } from '../selectors.ts';
import { type Group, groupsInOrder, groupsOf } from './groups.ts';
import { commonValues, remainingValues } from './values.ts';
import type { Selected } from './variant.ts';

type Override = NonNullable<AuthoredChart['overrides']>[number];
type Fields = Omit<Override, 'selector'>;

/** Returns the fields of a chart that no override can change. Only charts that agree in these can be merged. */
export function fixedFieldsOf(chart: AuthoredChart): AuthoredChart {
  const { chartVersion, git, path, values, valuesFiles, valuesFrom, patches, overrides, ...fixed } = chart;
  return fixed;
}

const pinOf = ({ chartVersion, git, path }: AuthoredChart): Fields => ({ chartVersion, git, path });

/** Returns the items with which all the lists begin. */
function commonStart<Item>([first = [], ...others]: readonly (readonly Item[] | undefined)[]): Item[] {
  const end = first.findIndex((item, index) => others.some((list) => !sameJson([list?.[index]], [item])));
  return first.slice(0, end < 0 ? undefined : end);
}

const withoutEmpty = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value ?? {}).length > 0));

/** Splits lists of `valuesFrom` into what all share and the rest. The first entries that differ may share values. */
function splitSources(lists: readonly (readonly AuthoredSource[] | undefined)[]) {
  const start = commonStart(lists);
  const next = lists.map((list) => list?.[start.length]?.values ?? {});
  const values = commonValues(next);
  const restOf = (list: readonly AuthoredSource[] = []): AuthoredSource[] => {
    if (!unlessEmpty(values)) return list.slice(start.length);
    const own = remainingValues(list[start.length]?.values ?? {}, values);
    return [...(unlessEmpty(own) ? [{ values: own }] : []), ...list.slice(start.length + 1)];
  };
  return { shared: unlessEmpty(values) ? [...start, { values }] : start, restOf };
}

/** Returns the overrides that the variants have already. Unless all have the same, each keeps to its own clusters. */
function existingOverrides(variants: Group<Selected<AuthoredChart>>): Override[] {
  const groups = groupsInOrder(variants, ({ part }) => part.overrides);
  if (groups.length === 1) return variants[0].part.overrides ?? [];
  return groups.flatMap((group) => {
    const clusters = unionOfSelectors(group.map(({ selector }) => selector));
    return (group[0].part.overrides ?? []).map((each) => ({
      ...each,
      selector: intersectionOfSelectors([clusters, each.selector]),
    }));
  });
}

export function mergeCharts(variants: Group<Selected<AuthoredChart>>): AuthoredChart {
  const charts = variants.map(({ part }) => part);
  // On a tie, the last environment has the chart's own version, and the earlier ones are pinned ahead of it.
  const pin = pinOf(groupsOf(charts.toReversed(), pinOf)[0]?.[0] ?? variants[0].part);
  const valuesFiles = commonStart(charts.map((each) => each.valuesFiles));
  const values = commonValues(charts.map((each) => each.values ?? {}));
  const sources = splitSources(charts.map((each) => each.valuesFrom));
  const patches = commonStart(charts.map((each) => each.patches));
  const ownFieldsOf = ({ part }: Selected<AuthoredChart>): Fields =>
    withoutEmpty({
      ...(!sameJson(pinOf(part), pin) && pinOf(part)),
      valuesFiles: part.valuesFiles?.slice(valuesFiles.length),
      values: remainingValues(part.values ?? {}, values),
      valuesFrom: sources.restOf(part.valuesFrom),
      patches: part.patches?.slice(patches.length),
    });
  const differences: Override[] = groupsInOrder(variants, ownFieldsOf)
    .map((group) => ({ selector: unionOfSelectors(group.map(({ selector }) => selector)), ...ownFieldsOf(group[0]) }))
    .filter((override) => Object.keys(override).length > 1);
  // An override's files win over the chart's own values, so values that must win over those files come after them.
  const areValuesLast = differences.some((each) => each.valuesFiles) && Object.keys(values).length > 0;
  const overrides = [
    ...differences,
    ...(areValuesLast ? [{ selector: {}, values }] : []),
    ...existingOverrides(variants),
  ];
  return {
    ...fixedFieldsOf(variants[0].part),
    ...withoutEmpty({ ...pin, valuesFiles, values: areValuesLast ? {} : values, valuesFrom: sources.shared, patches }),
    ...(overrides.length > 0 && { overrides }),
  };
}
