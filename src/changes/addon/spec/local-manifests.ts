import type {
  AuthoredChart,
  AuthoredSource,
  HelmChartSpec,
  HelmValues,
  ValuesSource,
} from '../../../helm/release/spec/chart.ts';
import { placeholderProblems } from '../../../model/expressions/substitution.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../model/resources/resource.ts';
import { check } from '../../../model/validation/schema-errors.ts';
import { mergeMappings, nestedAt } from '../../../model/values/merge.ts';
import type { LocalFiles } from '../../kind.ts';
import { declaredObjects, objectClaim, objectTitleOf } from './claims.ts';
import {
  type AuthoredManifestSource,
  type ManifestSource,
  manifest,
  maxManifestObjects,
  objectNameOf,
} from './manifest-source.ts';
import type { AddonSpec, AuthoredAddonSpec } from './schema.ts';

/** Turns the local inputs of an addon into what can be stored. */
export async function resolveAddon(
  { helmCharts, manifests, ...rest }: AuthoredAddonSpec,
  files: LocalFiles,
): Promise<AddonSpec> {
  const spec: AddonSpec = rest;
  if (helmCharts) spec.helmCharts = await resolveCharts(helmCharts, ['helmCharts'], files);
  if (manifests)
    spec.manifests = await Promise.all(
      manifests.map((source, index) => resolveManifests(source, ['manifests', index, 'path'], files)),
    );
  checkObjects(spec, files);
  return spec;
}

export const resolveCharts = (
  charts: readonly AuthoredChart[],
  at: FieldPath,
  files: LocalFiles,
): Promise<HelmChartSpec[]> => Promise.all(charts.map((chart, index) => resolveChart(chart, [...at, index], files)));

type LocalInputs = Pick<AuthoredChart, 'path' | 'content' | 'values' | 'valuesFiles' | 'valuesFrom'>;

async function resolveChart(
  { overrides, ...authored }: AuthoredChart,
  at: FieldPath,
  files: LocalFiles,
): Promise<HelmChartSpec> {
  const chart: HelmChartSpec = { ...withoutLocalInputs(authored), ...(await resolveInputs(authored, at, files)) };
  if (!overrides) return chart;
  const resolved = overrides.map(async (override, index) => ({
    ...withoutLocalInputs(override),
    ...(await resolveInputs(override, [...at, 'overrides', index], files)),
  }));
  return { ...chart, overrides: await Promise.all(resolved) };
}

const withoutLocalInputs = <Part extends LocalInputs>({ path: _, valuesFiles: __, ...part }: Part) => part;

/** `valuesFiles` are folded into `values`, which win over them. */
async function resolveInputs(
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
    resolved.content = await files.bundle(path, [...at, 'path'], { mustHave: 'Chart.yaml', ignoreFile: '.helmignore' });
  if (valuesFrom)
    resolved.valuesFrom = valuesFrom.map((source, index) => resolveSource(source, [...at, 'valuesFrom', index], files));
  return resolved;
}

function reportPlaceholders(values: unknown, origin: string, at: FieldPath, files: LocalFiles): void {
  for (const { path, message } of placeholderProblems(values))
    files.report(at, `${origin}: ${formatPath(path)}: ${message}`);
}

function resolveSource(
  { configMapRef, env, ...source }: AuthoredSource,
  at: FieldPath,
  files: LocalFiles,
): ValuesSource {
  if (env) return { ...source, secretRef: files.secretFromEnvironment(env, [...at, 'env']) };
  if (!configMapRef) return source;
  const place = [...at, 'configMapRef'];
  const values = source.targetPath
    ? nestedAt(source.targetPath, files.configMapText(configMapRef, place))
    : files.configMapMapping(configMapRef, place);
  reportPlaceholders(values, `ConfigMap ${configMapRef.name}`, place, files);
  return { values };
}

async function resolveManifests(
  { path, ...source }: AuthoredManifestSource,
  at: FieldPath,
  files: LocalFiles,
): Promise<ManifestSource> {
  const found = path && (await files.documents(path, at));
  if (!found) return source;
  const objects = found.documents.flatMap((document) => {
    const { value, mistakes = [] } = check(manifest, document.value);
    for (const { path, message } of mistakes)
      files.report(at, [document.placeOf(path), formatPath(path), message].filter(Boolean).join(': '));
    return value ?? [];
  });
  const kustomize = found.isKustomized ? { kustomize: true } : {};
  return { stored: { content: files.keep(objects), ...kustomize, objects: objects.map(objectNameOf) } };
}

function checkObjects(spec: AddonSpec, files: LocalFiles): void {
  const declared = declaredObjects(spec);
  if (declared.length > maxManifestObjects)
    files.report(
      ['manifests'],
      `has ${declared.length} objects, and an addon takes at most ${maxManifestObjects}; split it`,
    );
  const seen = new Set<string>();
  for (const { object, path } of declared) {
    if (seen.has(objectClaim(object))) files.report(path, `${objectTitleOf(object)} appears twice in the manifests`);
    seen.add(objectClaim(object));
  }
}
