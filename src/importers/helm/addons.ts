import { type AddonSpec, addonType } from '../../changes/addon/spec/schema.ts';
import type { HelmChartSpec } from '../../helm/release/spec/chart.ts';
import type { Labelled } from '../../model/expressions/expression.ts';
import type { Selector } from '../../model/expressions/selector.ts';
import { escapePlaceholders } from '../../model/expressions/substitution.ts';
import { newResource, type Resource, resourceName } from '../../model/resources/resource.ts';
import { generatedName } from '../../model/values/digest.ts';
import type { Mapping } from '../../model/values/merge.ts';
import { groupsOf } from '../output/groups.ts';
import { commonValues, remainingValues } from '../output/values.ts';

/** Where a chart comes from: a repository, or stored content. */
export type ChartOrigin =
  { repositoryURL: string; chartVersion: string; content?: undefined } | { content: string; repositoryURL?: undefined };

/** One release on one cluster. */
export interface InstalledRelease {
  readonly cluster: Labelled;
  readonly name: string;
  readonly namespace: string;
  readonly chartName: string;
  readonly origin: ChartOrigin;
  readonly plain: Mapping;
  readonly secret: Mapping;
}

export interface Adoption {
  readonly addon: Resource<AddonSpec>;
  /** The Secret that the addon refers to, with its values by key. There are no values if the addon needs no Secret. */
  readonly secret: { name: string; values: Record<string, Mapping> };
}

const selectorByName = (chosen: readonly Labelled[]): Selector => ({
  cel: `cluster.name in [${chosen.map(({ name }) => `'${name}'`).join(', ')}]`,
});

/**
 * Returns a selector for exactly `chosen` out of `all`. It uses one label if that is enough, and otherwise their names.
 */
function selectorFor(chosen: readonly Labelled[], all: readonly Labelled[]): Selector {
  if (chosen.length === all.length) return {};
  const label = Object.entries(chosen[0]?.labels ?? {}).find(([key, value]) => {
    const has = ({ labels }: Labelled): boolean => labels[key] === value;
    return chosen.every(has) && all.filter(has).length === chosen.length;
  });
  return label ? { matchLabels: Object.fromEntries([label]) } : selectorByName(chosen);
}

const isEmpty = (values: Mapping): boolean => Object.keys(values).length === 0;

/** Returns one addon for each release. The addon has what most clusters have, and overrides for the others. */
export function adoptionsOf(
  installed: readonly InstalledRelease[],
  { fleet, taken, sequence }: { fleet: readonly Labelled[]; taken: readonly string[]; sequence?: string },
): Adoption[] {
  const groups = groupsOf(installed, ({ namespace, name, chartName }) => [namespace, name, chartName]);
  const used = new Set(taken);
  return groups
    .map((group) => {
      const [{ name: release, namespace, chartName }] = group;
      const isAlone = groups.filter(([other]) => other.name === release).length === 1;
      const candidates = [...(isAlone ? [release] : []), `${release}-${namespace}`];
      const name =
        candidates.find((each) => !used.has(each) && resourceName.safeParse(each).success) ??
        generatedName(release, namespace, chartName, used.size);
      used.add(name);
      const { chart, secret } = chartOf(group, generatedName('values', name));
      const clusters = group.map(({ cluster }) => cluster);
      // Some values of a single cluster may be particular to it, such as its name, so no other cluster may inherit
      // them.
      const hasOwnValues = clusters.length === 1 && (chart.values ?? chart.valuesFrom) !== undefined;
      const clusterSelector = hasOwnValues ? selectorByName(clusters) : selectorFor(clusters, fleet);
      return { addon: newResource(addonType, { name }, { clusterSelector, sequence, helmCharts: [chart] }), secret };
    })
    .sort((a, b) => a.addon.metadata.name.localeCompare(b.addon.metadata.name));
}

function chartOf(
  group: readonly [InstalledRelease, ...InstalledRelease[]],
  secretName: string,
): { chart: HelmChartSpec; secret: Adoption['secret'] } {
  const selectorOf = (some: readonly InstalledRelease[]): Selector =>
    selectorFor(
      some.map(({ cluster }) => cluster),
      group.map(({ cluster }) => cluster),
    );
  const secret: Adoption['secret'] = { name: secretName, values: {} };
  const fields = (plain: Mapping, hidden: Mapping, key: string): Pick<HelmChartSpec, 'values' | 'valuesFrom'> => {
    if (!isEmpty(hidden)) secret.values[key] = hidden;
    return {
      values: isEmpty(plain) ? undefined : escapePlaceholders(plain),
      valuesFrom: isEmpty(hidden) ? undefined : [{ secretRef: { name: secretName, key } }],
    };
  };
  const [usual = group, ...unusual] = groupsOf(group, ({ origin }) => origin);
  const [{ name: releaseName, namespace: releaseNamespace, chartName, origin }] = usual;
  const [plain, hidden] = [
    commonValues(group.map((each) => each.plain)),
    commonValues(group.map((each) => each.secret)),
  ];
  const pins = unusual.map((some) => {
    const { repositoryURL: _, ...pin } = some[0].origin;
    return { selector: selectorOf(some), ...pin };
  });
  const variants = groupsOf(group, (each) => [each.plain, each.secret])
    .map((some) => {
      const own = fields(
        remainingValues(some[0].plain, plain),
        remainingValues(some[0].secret, hidden),
        `for-${some[0].cluster.name}`,
      );
      // Selecting by label would pass one cluster's values, or any secrets, on to the next cluster with that label.
      const isByName = some.length === 1 || own.valuesFrom !== undefined;
      return { selector: isByName ? selectorByName(some.map(({ cluster }) => cluster)) : selectorOf(some), ...own };
    })
    .filter(({ values, valuesFrom }) => values ?? valuesFrom);
  const overrides = [...pins, ...variants];
  const chart = {
    releaseName,
    releaseNamespace,
    chartName: origin.repositoryURL && chartName,
    ...origin,
    ...fields(plain, hidden, 'values'),
  };
  return { chart: { ...chart, overrides: overrides.length > 0 ? overrides : undefined }, secret };
}
