import { addonKind } from '../../changes/addon/kind.ts';
import type { ManifestSource } from '../../changes/addon/spec/manifest-source.ts';
import { type AddonSpec, addonType } from '../../changes/addon/spec/schema.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import type { Loaded, LoadedResource } from '../../load/load.ts';
import type { Problem } from '../../model/reporting/errors.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { InlineSecretSplitter, inlineSecretNamesIn, isInlineSecretName } from '../../model/secrets/inline-secret.ts';
import type { Mistake } from '../../model/validation/schema-errors.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import type { ContentStore, Store } from '../../store/contract.ts';
import { moveInlineSecrets } from '../../store/inline-secrets.ts';
import { contentIfAny } from '../run/content-in-use.ts';

const sourcesOf = (resource: Resource | undefined): ManifestSource[] =>
  (resource?.kind === addonType.kind && (resource.spec as AddonSpec).manifests) || [];

const validSourcesOf = ({ valid, resource }: LoadedResource): ManifestSource[] => (valid ? sourcesOf(resource) : []);

function withSources(loaded: LoadedResource, change: (source: ManifestSource) => ManifestSource): LoadedResource {
  const manifests = validSourcesOf(loaded).map(change);
  const { resource } = loaded;
  return manifests.length === 0
    ? loaded
    : { ...loaded, resource: { ...resource, spec: { ...(resource.spec as AddonSpec), manifests } } };
}

/** Returns the files as they are stored: the data of each inline Secret is one of `secrets`, and in nothing else. */
export function splitInlineSecrets(loaded: Loaded): Loaded {
  const splitter = new InlineSecretSplitter((digest) => loaded.content.get(digest));
  const resources = loaded.resources.map((each) => withSources(each, (source) => splitter.splitEntry(source)));
  return {
    ...loaded,
    resources,
    secrets: [...loaded.secrets, ...splitter.secrets],
    content: splitter.inPlaceOf(loaded.content),
  };
}

/** See `moveInlineSecrets`. This is for a dump of format 1, and for a hub, whose Addons Sluice does not rewrite. */
export const withoutInlineSecrets = <Each extends Resource>(
  resources: readonly Each[],
  splitter: InlineSecretSplitter,
): Each[] =>
  moveInlineSecrets(resources, splitter, (spec) => fingerprintOf(addonKind, { metadata: {}, spec: spec as AddonSpec }));

/** One entry of an Addon's manifests, and what it holds. */
interface Examined {
  readonly source: ManifestSource;
  readonly split: ManifestSource;
  /** The names under which the data of its Secrets is, or would be, stored. */
  readonly secrets: readonly string[];
  /** A hub may get an Addon before its Content. */
  readonly lacksContent: boolean;
}

async function examine(source: ManifestSource, content: Pick<ContentStore, 'get'>): Promise<Examined> {
  const bytes = source.stored && (await contentIfAny(content, source.stored.content));
  const splitter = new InlineSecretSplitter(() => bytes);
  const split = splitter.splitEntry(source);
  const splitAlready = inlineSecretNamesIn(String(bytes ?? JSON.stringify(source)));
  const secrets = [...splitAlready, ...splitter.secrets.map(({ name }) => name)];
  return { source, split, secrets, lacksContent: source.stored !== undefined && !bytes };
}

const examineAll = (addon: Resource | undefined, content: Pick<ContentStore, 'get'>): Promise<Examined[]> =>
  Promise.all(sourcesOf(addon).map((source) => examine(source, content)));

const listedSecrets = ({ source }: Examined): string[] =>
  (source.stored?.objects ?? [])
    .filter(({ kind, apiVersion }) => kind === 'Secret' && apiVersion === 'v1')
    .map(canonicalJson);

function newSecretsIn(sources: readonly Examined[], stored: readonly Examined[]): Mistake[] {
  const storedData = new Set(stored.flatMap(({ secrets }) => secrets));
  const storedNames = new Set(stored.flatMap(listedSecrets));
  // Where the Content of either side is missing, a Secret can be told only by its name.
  const canCompareData = (each: Examined): boolean =>
    !each.lacksContent &&
    !(each.source.stored && stored.some((old) => old.lacksContent && listedSecrets(old).length > 0));
  const isNew = (each: Examined): boolean =>
    canCompareData(each)
      ? each.secrets.some((name) => !storedData.has(name))
      : listedSecrets(each).some((name) => !storedNames.has(name));
  const message =
    "holds the data of a Secret, which in a hub anyone who may read Addons would see; put this manifest in a Secret of the hub's namespace, and name that with secretRef";
  return sources.flatMap((each, index) => (isNew(each) ? { path: ['spec', 'manifests', index], message } : []));
}

/** A hub takes an inline Secret only if the stored Addon has it already, with the same data. */
export async function newInlineSecrets(
  addon: Resource,
  stored: Resource | undefined,
  content: Pick<ContentStore, 'get'>,
): Promise<Mistake[]> {
  return newSecretsIn(await examineAll(addon, content), await examineAll(stored, content));
}

/** Returns files that `splitInlineSecrets` has split as a hub takes them: what its Addons have stays as it is stored. */
export async function keepStoredInlineSecrets(loaded: Loaded, store: Store): Promise<Loaded> {
  const content = { get: async (digest: string) => loaded.content.get(digest) ?? store.content.get(digest) };
  const [resources, problems] = [[...loaded.resources], [...loaded.problems]];
  const needed = new Set<string>();
  for (const [index, each] of loaded.resources.entries()) {
    if (validSourcesOf(each).length === 0) continue;
    const sources = await examineAll(each.resource, content);
    const stored = await examineAll(await store.get(addonType, each.resource.metadata.name), content);
    problems.push(...newSecretsIn(sources, stored).map((mistake) => each.problemAt(mistake)));
    const asStored = new Map(stored.map(({ source, split }) => [canonicalJson(split), source]));
    const kept = withSources(each, (source) => asStored.get(canonicalJson(source)) ?? source);
    resources[index] = kept;
    const split = sources.filter(({ source }, at) => canonicalJson(source) === canonicalJson(validSourcesOf(kept)[at]));
    for (const name of split.flatMap(({ secrets }) => secrets)) needed.add(name);
  }
  const secrets = loaded.secrets.filter(({ name }) => !isInlineSecretName(name) || needed.has(name));
  return { ...loaded, resources, problems, secrets };
}

/** Returns a problem for each entry of the files' manifests that holds the data of a Secret. */
export function inlineSecretProblems({ resources, content }: Loaded, message: string): Problem[] {
  const splitter = new InlineSecretSplitter((digest) => content.get(digest));
  return resources.flatMap((each) =>
    validSourcesOf(each).flatMap((source, index) =>
      splitter.splitEntry(source) === source ? [] : each.problemAt({ path: ['spec', 'manifests', index], message }),
    ),
  );
}
