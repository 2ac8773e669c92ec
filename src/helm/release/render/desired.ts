import type { Labelled } from '../../../model/expressions/expression.ts';
import { selectsOrThrow } from '../../../model/expressions/selector.ts';
import { substitute, substituteIfPossible, substituteMerged } from '../../../model/expressions/substitution.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { secretSourceFor } from '../../../model/resources/secret-source.ts';
import { withDecryptedValues } from '../../../model/secrets/decrypted.ts';
import { isSopsText, refuseEncrypted, sopsAdvice } from '../../../model/secrets/sops.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { isMapping, mergeMappings, nestedAt, textsIn } from '../../../model/values/merge.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import { readYaml, YamlError } from '../../../yaml/index.ts';
import type { RenderInput } from '../../program/client.ts';
import type { HelmOptions } from '../../spec/options.ts';
import type { Patch } from '../../spec/patch.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ChartStore } from '../context.ts';
import type { HelmValues, ValuesSource } from '../spec/chart.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import type { DesiredRelease, ResolvedChart, ResolvedRelease } from '../spec/resolved.ts';
import { valuesOfFile } from '../spec/values-files.ts';

export const overridesFor = ({ overrides }: ResolvedRelease, cluster: Labelled): ResolvedRelease['overrides'] =>
  overrides.filter(({ selector }) => selectsOrThrow(selector, cluster));

/** Returns the values that need no secret. Throws if this cluster lacks a file, or cannot fill a placeholder. */
export const plainValues = (release: ResolvedRelease, cluster: Labelled): HelmValues =>
  substituteMerged(
    [release, ...overridesFor(release, cluster)].flatMap(({ valuesFiles = [], values }) => [
      ...valuesFiles.map((file) => valuesOfFile(file, cluster)),
      values,
    ]),
    cluster,
  );

/** Throws if a placeholder cannot be filled for this cluster. */
export function patchesFor(release: ResolvedRelease, cluster: Labelled): Patch[] | undefined {
  const patches = [release, ...overridesFor(release, cluster)].flatMap((each) => each.patches ?? []);
  return patches.length > 0 ? substitute(patches, cluster) : undefined;
}

export async function desiredReleaseFor(
  release: ResolvedRelease,
  cluster: Labelled,
  secrets: SecretReader,
): Promise<DesiredRelease> {
  const chart = chartFor(release, cluster);
  const plain = plainValues(release, cluster);
  const options = withoutTest(release.options);
  const patches = patchesFor(release, cluster);
  const layers = await layersOf(sourcesFor(release, cluster), cluster, secrets);
  const { values, decrypted } = await withDecryptedValues(
    mergeMappings([plain, ...layers.map((layer) => layer.values)]),
    secrets,
  );
  return {
    chart,
    values,
    options,
    patches,
    runsTests: release.options?.test,
    digest: digestOfJson([
      chart.content,
      plain,
      layers.map(({ source }) => source),
      layers.map(({ version }) => version),
      ...(options ? [options] : []),
      ...(patches ? [patches] : []),
    ]),
    secrets: [...layers.flatMap((layer) => layer.secrets), ...textsIn(decrypted)],
  };
}

/** Turning tests on or off must not upgrade the release. */
function withoutTest(options: HelmOptions | undefined): HelmOptions | undefined {
  if (options?.test === undefined) return options;
  const { test: _, ...others } = options;
  return Object.keys(others).length > 0 ? others : undefined;
}

/** Returns a cluster's `valuesFrom`, with the names of its own Secrets. Throws if a name cannot be filled. */
export const sourcesFor = (release: ResolvedRelease, cluster: Labelled): ValuesSource[] =>
  [release, ...overridesFor(release, cluster)]
    .flatMap(({ valuesFrom = [] }) => valuesFrom)
    .map((source) =>
      source.secretRef ? { ...source, secretRef: secretSourceFor(source.secretRef, cluster) } : source,
    );

export const renderInputOf = async (
  { name, namespace }: ReleaseName,
  { chart, values, options, patches }: DesiredRelease,
  content: ChartStore,
): Promise<RenderInput> => ({
  name,
  namespace,
  values,
  options,
  patches,
  chart: decodeFileSet(await content.get(chart.content)),
});

export const chartFor = (release: ResolvedRelease, cluster: Labelled): ResolvedChart =>
  overridesFor(release, cluster).findLast((override) => override.chart)?.chart ?? release.chart;

/** Reads the sources. An optional one that is missing is left out, so that naming it upgrades no release. */
async function layersOf(sources: readonly ValuesSource[], cluster: Labelled, secrets: SecretReader) {
  const layers = sources.map(async (source) => {
    const layer = await layerOf(source, cluster, secrets);
    return layer ? { ...layer, source } : [];
  });
  return (await Promise.all(layers)).flat();
}

/** Returns the values of one source, with a `version` that identifies them and reveals nothing of a secret. */
async function layerOf(
  { secretRef, targetPath, values: written = {} }: ValuesSource,
  cluster: Labelled,
  secrets: SecretReader,
) {
  if (!secretRef) {
    const values = substitute(written, cluster);
    return { values, version: digestOfJson(values), secrets: [] };
  }
  const { name, key, optional } = secretRef;
  const secret = await secrets.get(name, key);
  const text = secret?.data[key];
  if (optional && text === undefined) return undefined;
  if (!secret || text === undefined) throw new Error(`there is no key "${key}" in Secret ${name}`);
  const subject = `key "${key}" of Secret ${name}`;
  if (targetPath && isSopsText(text)) throw new Error(`${subject} ${sopsAdvice}`);
  const values = targetPath ? nestedAt(targetPath, text) : valuesIn(subject, text);
  return { values, version: secret.version, secrets: textsIn(values) };
}

function valuesIn(subject: string, text: string): HelmValues {
  const documents = [...readYaml(text, { uniqueKeys: true })];
  const mistake = documents.find((each) => each instanceof YamlError);
  const layers = documents.map((each) => (each instanceof YamlError ? undefined : each.value));
  if (layers.length > 0 && layers.every(isMapping)) {
    refuseEncrypted(subject, mergeMappings(layers));
    return mergeMappings(layers);
  }
  if (isSopsText(text)) throw new Error(`${subject} ${sopsAdvice}`);
  const cause = mistake ? ` (${mistake.message})` : '';
  throw new Error(`${subject} is not a YAML mapping${cause}; to use it as one value, set targetPath`);
}

/** Returns the texts that a message about a release must hide: its secrets, and those from before or after an edit. */
export async function secretsToHide(
  request: ReleaseRequest,
  release: ReleaseName & { desired?: DesiredRelease },
): Promise<string[]> {
  const releases = [...request.releases, ...(request.leaving ?? [])];
  const same = releases.filter((each) => releaseKey(each) === releaseKey(release));
  // A past revision may no longer fit the cluster's labels, and its Secret may be gone.
  const sources = same
    .flatMap((each) => [each, ...overridesFor(each, request.cluster)])
    .flatMap(({ valuesFrom = [] }) => valuesFrom)
    .map(({ secretRef, targetPath }) => ({ secretRef: substituteIfPossible(secretRef, request.cluster), targetPath }));
  const decrypted = await Promise.all(same.map((each) => decryptedValuesOf(each, request).catch(() => [])));
  const others = await Promise.all(
    sources.map(async ({ secretRef, targetPath }) => {
      const texts = (secretRef && (await request.secrets.otherValues?.(secretRef.name, secretRef.key))) ?? [];
      return targetPath ? texts : texts.flatMap(textsInYaml);
    }),
  );
  return [...(release.desired?.secrets ?? []), ...others.flat(), ...textsIn(decrypted)];
}

async function decryptedValuesOf(release: ResolvedRelease, { cluster, secrets }: ReleaseRequest): Promise<unknown[]> {
  return (await withDecryptedValues([plainValues(release, cluster), sourcesFor(release, cluster)], secrets)).decrypted;
}

/** Text that is not YAML never reached a cluster. */
function textsInYaml(text: string): string[] {
  return [...readYaml(text)].flatMap((document) => (document instanceof YamlError ? [] : textsIn(document.value)));
}
