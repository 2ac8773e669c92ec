// Turns the files that a `helmCharts` field refers to into what can be stored. Every kind that delivers charts uses it.
import type {
  AuthoredChart,
  AuthoredSource,
  HelmChartSpec,
  HelmValues,
  ValuesSource,
} from '../helm/release/spec/chart.ts';
import { placeholderProblems } from '../model/expressions/substitution.ts';
import { formatPath } from '../model/reporting/wording.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { mergeMappings, nestedAt } from '../model/values/merge.ts';
import type { LocalFiles } from './kind.ts';

export const readLocalCharts = (
  charts: readonly AuthoredChart[],
  at: FieldPath,
  files: LocalFiles,
): Promise<HelmChartSpec[]> => Promise.all(charts.map((chart, index) => readLocalChart(chart, [...at, index], files)));

type LocalInputs = Pick<AuthoredChart, 'path' | 'content' | 'values' | 'valuesFiles' | 'valuesFrom'>;

async function readLocalChart(
  { overrides, ...authored }: AuthoredChart,
  at: FieldPath,
  files: LocalFiles,
): Promise<HelmChartSpec> {
  const chart: HelmChartSpec = { ...withoutLocalInputs(authored), ...(await readLocalInputs(authored, at, files)) };
  if (!overrides) return chart;
  const resolved = overrides.map(async (override, index) => ({
    ...withoutLocalInputs(override),
    ...(await readLocalInputs(override, [...at, 'overrides', index], files)),
  }));
  return { ...chart, overrides: await Promise.all(resolved) };
}

const withoutLocalInputs = <Part extends LocalInputs>({ path: _, valuesFiles: __, ...part }: Part) => part;

/** `valuesFiles` are folded into `values`, which win over them. */
async function readLocalInputs(
  { path, values, valuesFiles = [], valuesFrom }: LocalInputs,
  at: FieldPath,
  files: LocalFiles,
) {
  const resolved: Pick<HelmChartSpec, 'content' | 'values' | 'valuesFrom'> = {};
  const layers: (HelmValues | undefined)[] = [];
  for (const [index, file] of valuesFiles.entries()) {
    const place = [...at, 'valuesFiles', index];
    layers.push(await files.mapping(file, place));
    reportPlaceholders(layers.at(-1), file, place, files);
  }
  if (layers.length > 0) resolved.values = mergeMappings([...layers, values]);
  if (path)
    resolved.content = await files.storeFolder(path, [...at, 'path'], {
      mustHave: 'Chart.yaml',
      ignoreFile: '.helmignore',
    });
  if (valuesFrom)
    resolved.valuesFrom = valuesFrom.map((source, index) =>
      readValuesSource(source, [...at, 'valuesFrom', index], files),
    );
  return resolved;
}

function reportPlaceholders(values: unknown, origin: string, at: FieldPath, files: LocalFiles): void {
  for (const { path, message } of placeholderProblems(values))
    files.report(at, `${origin}: ${formatPath(path)}: ${message}`);
}

function readValuesSource(
  { configMapRef, env, ...source }: AuthoredSource,
  at: FieldPath,
  files: LocalFiles,
): ValuesSource {
  if (env) return { ...source, secretRef: files.secretFromEnvironment(env, [...at, 'env']) };
  if (!configMapRef) return source;
  const place = [...at, 'configMapRef'];
  const secretRef = files.configMapSecret(configMapRef, place);
  if (secretRef !== false) return secretRef ? { ...source, secretRef } : { values: {} };
  const values = source.targetPath
    ? nestedAt(source.targetPath, files.configMapText(configMapRef, place))
    : files.configMapMapping(configMapRef, place);
  reportPlaceholders(values, `ConfigMap ${configMapRef.name}`, place, files);
  return { values };
}
