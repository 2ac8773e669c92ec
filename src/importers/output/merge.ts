// Turns the variants of each addon into one Addon, or into several where overrides cannot express the difference.
import { sameJson } from '../../model/values/digest.ts';
import { unionOfSelectors } from '../selectors.ts';
import { type Group, groupsInOrder, groupsOf } from './groups.ts';
import { fixedFieldsOf, mergeCharts } from './merge-charts.ts';
import { mergeManifests } from './merge-manifests.ts';
import type { UniqueNames } from './names.ts';
import type { AddonFields, Variant } from './variant.ts';

export interface MergedAddon {
  readonly name: string;
  readonly variants: Group<Variant>;
  readonly spec: AddonFields & { dependsOn?: string[] };
}

/** These settings change nothing that is delivered, and so are not worth a second Addon. */
const minorSettings = (spec: AddonFields) => ({
  timeout: spec.timeout,
  onFailure: spec.onFailure,
  drift: spec.drift,
  driftExclusions: spec.driftExclusions,
  'options.test': spec.helmCharts?.map(({ options }) => options?.test),
  'options.maxHistory': spec.helmCharts?.map(({ options }) => options?.maxHistory),
});

/** Returns what the variants of one Addon must agree in. */
function fixedSettings(spec: AddonFields): unknown {
  const { clusterSelector, manifests, helmCharts = [], takeOwnership, ...settings } = spec;
  const { timeout, onFailure, drift, driftExclusions, ...rest } = settings;
  const charts = helmCharts.map((chart) => ({
    ...fixedFieldsOf(chart),
    options: { ...chart.options, test: undefined, maxHistory: undefined },
  }));
  return [rest, charts];
}

const mapGroup = <Item, Result>([first, ...rest]: Group<Item>, change: (item: Item) => Result): Group<Result> => [
  change(first),
  ...rest.map(change),
];

/** The variants must be in the order of promotion. The minor settings are those of the last, which is production. */
function mergeVariants(variants: Group<Variant>): AddonFields {
  const last = variants.at(-1) ?? variants[0];
  const kept = new Map(Object.entries(minorSettings(last.spec)));
  for (const { location, spec } of variants) {
    for (const [field, value] of Object.entries(minorSettings(spec))) {
      const message = `An Addon has one ${field} for all its clusters, so it gets that of ${last.environment.name}.`;
      if (!sameJson([value], [kept.get(field)])) location.warn('SettingDiffers', message);
    }
  }
  const manifests = mergeManifests(
    mapGroup(variants, ({ selector, spec }) => ({ selector, part: spec.manifests ?? [] })),
  );
  return {
    ...last.spec,
    clusterSelector: unionOfSelectors(variants.map(({ selector }) => selector)),
    helmCharts: last.spec.helmCharts?.map((chart, index) => ({
      ...mergeCharts(
        mapGroup(variants, ({ selector, spec }) => ({ selector, part: spec.helmCharts?.[index] ?? chart })),
      ),
      options: chart.options,
    })),
    manifests: manifests.length > 0 ? manifests : undefined,
    takeOwnership: variants.some(({ spec }) => spec.takeOwnership) || undefined,
  };
}

/** Refuses each variant that gives the same clusters another version of a release than an earlier variant does. */
function withoutContradictions(variants: readonly Variant[]): Variant[] {
  const releasesOf = ({ spec }: Variant) => spec.helmCharts?.map((each) => [each.releaseNamespace, each.releaseName]);
  return groupsInOrder(variants, (each) => [each.id, each.selector, releasesOf(each)]).map(([first, ...others]) => {
    for (const { location, environment } of others.filter(({ spec }) => !sameJson(spec, first.spec)))
      location.refuse(
        `${environment.name} and ${first.environment.name} give the same clusters different versions of this; import them one by one, each with its own -l`,
      );
    return first;
  });
}

/** Returns the Addons that `addon` depends on. Sluice waits for a dependency on every cluster of the dependent. */
function dependenciesOf({ name, variants }: MergedAddon, byId: ReadonlyMap<string, MergedAddon[]>): string[] {
  const environmentsOf = (some: readonly Variant[]): string[] => some.map(({ environment }) => environment.name);
  const ids = new Set(variants.flatMap(({ dependsOn = [] }) => dependsOn));
  const names = [...ids].flatMap((id) => {
    const candidates = byId.get(id) ?? [];
    const found = candidates.find((each) =>
      environmentsOf(variants).every((environment) => environmentsOf(each.variants).includes(environment)),
    );
    const cause =
      candidates.length > 0 ? 'Sluice would wait for it on clusters that do not get its Addon' : 'it was not imported';
    const { location } = variants.find(({ dependsOn }) => dependsOn?.includes(id)) ?? variants[0];
    if (!found) location.warn('DependencyLeftOut', `The dependency on ${id} is left out, because ${cause}.`);
    return found?.name ?? [];
  });
  return [...new Set(names)].filter((each) => each !== name);
}

export function mergeAddons(
  variants: readonly Variant[],
  nameById: ReadonlyMap<string, string>,
  names: UniqueNames,
): MergedAddon[] {
  const byId = new Map<string, MergedAddon[]>();
  for (const all of groupsInOrder(withoutContradictions(variants), ({ id }) => id)) {
    const [{ id }] = all;
    const name = nameById.get(id) ?? id;
    const groups = groupsOf(all, ({ spec }) => fixedSettings(spec));
    const addons = groups.map((group) => ({
      name:
        groups.length > 1 && group.length <= all.length / 2 ? names.take(`${name}-${group[0].environment.name}`) : name,
      variants: group,
      spec: mergeVariants(group),
    }));
    if (addons.length > 1)
      all[0].location.note(
        'AddonSplit',
        `This became the Addons ${addons.map((each) => each.name).join(', ')}, because an override cannot change a release's name, namespace, repository or options.`,
      );
    byId.set(id, addons);
  }
  return [...byId.values()].flat().map((addon) => {
    const dependsOn = dependenciesOf(addon, byId);
    return dependsOn.length > 0 ? { ...addon, spec: { ...addon.spec, dependsOn } } : addon;
  });
}
