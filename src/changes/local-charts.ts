// Turns the files that a `helmCharts` field refers to into what can be stored. Every kind that delivers charts uses it.
import type { AuthoredChart, AuthoredSource, HelmChartSpec, ValuesSource } from '../helm/release/spec/chart.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { nestedAt } from '../model/values/merge.ts';
import type { LocalFiles } from './kind.ts';
import { readValuesFiles, reportPlaceholders } from './local-values-files.ts';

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

async function readLocalInputs(
  { path, values, valuesFiles = [], valuesFrom }: LocalInputs,
  at: FieldPath,
  files: LocalFiles,
) {
  const resolved: Pick<HelmChartSpec, 'content' | 'values' | 'storedValuesFiles' | 'valuesFrom'> =
    await readValuesFiles({ valuesFiles, values }, [...at, 'valuesFiles'], files);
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
