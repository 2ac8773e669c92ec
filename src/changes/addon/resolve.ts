import { check } from '../../model/explain.ts';
import { mergeMappings, nestedAt } from '../../model/merge.ts';
import type { FieldPath } from '../../model/resource.ts';
import { placeholderProblems } from '../../model/substitution.ts';
import { formatPath } from '../../model/wording.ts';
import type { LocalFiles } from '../kind.ts';
import { declaredObjects, objectClaim, titleOf } from './claims.ts';
import { type AuthoredManifestSource, type ManifestSource, manifest, mostObjects, nameOf } from './manifests/schema.ts';
import type { AuthoredChart, AuthoredSource, HelmChart, Values, ValuesSource } from './releases/schema.ts';
import type { AddonSpec, AuthoredAddonSpec } from './schema.ts';

/** Turns the local inputs of an addon into what can be stored. */
export async function resolveAddon(
  { helmCharts, manifests, ...rest }: AuthoredAddonSpec,
  files: LocalFiles,
): Promise<AddonSpec> {
  const spec: AddonSpec = rest;
  if (helmCharts)
    spec.helmCharts = await Promise.all(
      helmCharts.map((chart, index) => resolveChart(chart, ['helmCharts', index], files)),
    );
  if (manifests)
    spec.manifests = await Promise.all(
      manifests.map((source, index) => resolveManifests(source, ['manifests', index, 'path'], files)),
    );
  checkObjects(spec, files);
  return spec;
}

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
  { path, valuesFrom, ...authored }: AuthoredChart,
  at: FieldPath,
  files: LocalFiles,
): Promise<HelmChart> {
  const chart: HelmChart = await withFilesMerged(authored, at, files);
  if (path)
    chart.content = await files.bundle(path, [...at, 'path'], { mustHave: 'Chart.yaml', ignoreFile: '.helmignore' });
  chart.overrides &&= await Promise.all(
    chart.overrides.map((override, index) => withFilesMerged(override, [...at, 'overrides', index], files)),
  );
  if (valuesFrom)
    chart.valuesFrom = valuesFrom.map((source, index) => resolveSource(source, [...at, 'valuesFrom', index], files));
  return chart;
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
  for (const { path, message } of placeholderProblems(values))
    files.report(place, `ConfigMap ${configMapRef.name}: ${formatPath(path)}: ${message}`);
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
  return { stored: { content: files.keep(objects), ...kustomize, objects: objects.map(nameOf) } };
}

function checkObjects(spec: AddonSpec, files: LocalFiles): void {
  const declared = declaredObjects(spec);
  if (declared.length > mostObjects)
    files.report(['manifests'], `has ${declared.length} objects, and an addon takes at most ${mostObjects}; split it`);
  const seen = new Set<string>();
  for (const { object, path } of declared) {
    if (seen.has(objectClaim(object))) files.report(path, `${titleOf(object)} appears twice in the manifests`);
    seen.add(objectClaim(object));
  }
}
