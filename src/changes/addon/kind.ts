import { wholeFleet } from '../../engine/layout.ts';
import { mergeMappings } from '../../model/merge.ts';
import type { FieldPath } from '../../model/resource.ts';
import { placeholderProblems } from '../../model/substitution.ts';
import { formatPath } from '../../model/wording.ts';
import type { ChangeKind, LocalFiles } from '../kind.ts';
import {
  type AddonSpec,
  type AuthoredAddonSpec,
  type AuthoredChart,
  addonType,
  authoredAddonSpec,
  type HelmChart,
  type Values,
} from './schema.ts';

/** Folds `valuesFiles` into `values`, which win over them. */
async function withFilesMerged<Part extends { values?: Values; valuesFiles?: string[] }>(
  { valuesFiles, ...part }: Part,
  at: FieldPath,
  files: LocalFiles,
): Promise<Omit<Part, 'valuesFiles'>> {
  if (!valuesFiles?.length) return part;
  const layers: (Values | undefined)[] = [];
  for (const [index, file] of valuesFiles.entries()) {
    const place = [...at, 'valuesFiles', index];
    layers.push(await files.mapping(file, place));
    for (const { path, message } of placeholderProblems(layers.at(-1))) {
      files.report(place, `${file}: ${formatPath(path)}: ${message}`);
    }
  }
  return { ...part, values: mergeMappings([...layers, part.values]) };
}

async function resolveChart(
  { path, ...authored }: AuthoredChart,
  at: FieldPath,
  files: LocalFiles,
): Promise<HelmChart> {
  const chart: HelmChart = await withFilesMerged(authored, at, files);
  if (path)
    chart.content = await files.bundle(path, [...at, 'path'], { mustHave: 'Chart.yaml', ignoreFile: '.helmignore' });
  chart.overrides &&= await Promise.all(
    chart.overrides.map((override, index) => withFilesMerged(override, [...at, 'overrides', index], files)),
  );
  return chart;
}

export const addonKind: ChangeKind<AddonSpec, AuthoredAddonSpec> = {
  type: addonType,
  prefix: 'addon',
  // How a repository is reached does not change what is delivered.
  payload: ({ helmCharts }) => ({ helmCharts: helmCharts.map(({ credentials: _, plainHTTP: __, ...chart }) => chart) }),
  layout: (spec, context) => [wholeFleet(spec, context)],
  authored: {
    spec: authoredAddonSpec,
    resolve: async (spec, files) => ({
      ...spec,
      helmCharts: await Promise.all(
        spec.helmCharts.map((chart, index) => resolveChart(chart, ['helmCharts', index], files)),
      ),
    }),
  },
  loadDriver: async (context) => new (await import('./driver.ts')).AddonDriver(context),
};
