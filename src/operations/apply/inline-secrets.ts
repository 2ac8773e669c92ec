import type { ChangeKind } from '../../changes/kind.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import type { LoadedBundle, LoadedResource } from '../../load/bundle.ts';
import type { Problem } from '../../model/reporting/errors.ts';
import type { FieldPath, Resource } from '../../model/resources/resource.ts';
import {
  InlineSecretSplitter,
  inlineSecretNamesIn,
  isInlineSecretName,
  type ManifestEntry,
  mapSources,
} from '../../model/secrets/inline-secret.ts';
import type { Mistake } from '../../model/validation/schema-errors.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { contentIfAny } from '../../store/content.ts';
import type { ContentStore, Store } from '../../store/contract.ts';
import { moveInlineSecrets } from '../../store/inline-secrets.ts';

/** One entry of a spec's `manifests`, or one of its overrides. */
interface ManifestSource extends ManifestEntry {
  readonly stored?: {
    readonly content: string;
    readonly objects?: readonly { readonly apiVersion: string; readonly kind: string }[];
  };
}

type Kinds = readonly ChangeKind[];

/** Returns the entries of a resource's `manifests`, or none if its kind has no such list. */
function entriesOf(kinds: Kinds, resource: Resource | undefined): readonly ManifestSource[] {
  const hasManifests = kinds.some(({ type, hasManifests }) => hasManifests && type.kind === resource?.kind);
  return (hasManifests && Object(resource?.spec).manifests) || [];
}

/** Returns each entry's own source, followed by its overrides. */
export const manifestsOf = (kinds: Kinds, resource: Resource | undefined): readonly ManifestSource[] =>
  entriesOf(kinds, resource).flatMap(({ overrides = [], ...own }) => [own, ...overrides]);

/** Returns where one of the sources that `manifestsOf` lists stands in the resource. */
const pathOfSource = (kinds: Kinds, resource: Resource, position: number): FieldPath =>
  entriesOf(kinds, resource).flatMap(({ overrides = [] }, index) => [
    ['spec', 'manifests', index],
    ...overrides.map((_, at) => ['spec', 'manifests', index, 'overrides', at]),
  ])[position] ?? [];

const validManifestsOf = (kinds: Kinds, { valid, resource }: LoadedResource): readonly ManifestSource[] =>
  valid ? manifestsOf(kinds, resource) : [];

function mapManifests(
  kinds: Kinds,
  loaded: LoadedResource,
  change: (source: ManifestSource) => ManifestSource,
): LoadedResource {
  const { resource, valid } = loaded;
  const manifests = valid ? entriesOf(kinds, resource).map((entry) => mapSources(entry, change)) : [];
  return manifests.length === 0
    ? loaded
    : { ...loaded, resource: { ...resource, spec: { ...Object(resource.spec), manifests } } };
}

/** Returns the bundle as it is stored: the data of each inline Secret is in `secrets`, and nowhere else. */
export function splitInlineSecrets(kinds: Kinds, bundle: LoadedBundle): LoadedBundle {
  const splitter = new InlineSecretSplitter((digest) => bundle.content.get(digest));
  const resources = bundle.resources.map((each) => mapManifests(kinds, each, (source) => splitter.splitEntry(source)));
  return {
    ...bundle,
    resources,
    secrets: [...bundle.secrets, ...splitter.secrets],
    content: splitter.inPlaceOf(bundle.content),
  };
}

/**
 * Takes the data of inline Secrets out of stored resources, as `moveInlineSecrets` describes. A dump of format 1 has
 * such data, and so may a hub, whose Addons Sluice does not rewrite.
 */
export function withoutInlineSecrets<Each extends Resource>(
  kinds: Kinds,
  resources: readonly Each[],
  splitter: InlineSecretSplitter,
): Each[] {
  const kind = kinds.find(({ hasManifests }) => hasManifests);
  if (!kind) return [...resources];
  return moveInlineSecrets(resources, splitter, (spec) => fingerprintOf(kind, { metadata: {}, spec }));
}

/** One entry of an Addon's manifests, with the inline Secrets that it holds. */
interface InspectedManifest {
  readonly source: ManifestSource;
  readonly split: ManifestSource;
  /** The names under which the data of the entry's Secrets is, or would be, stored. */
  readonly secrets: readonly string[];
  /** True if the entry's content is not stored. A hub may get an Addon before its Content. */
  readonly lacksContent: boolean;
}

async function inspectManifest(source: ManifestSource, content: Pick<ContentStore, 'get'>): Promise<InspectedManifest> {
  const bytes = source.stored && (await contentIfAny(content, source.stored.content));
  const splitter = new InlineSecretSplitter(() => bytes);
  const split = splitter.splitEntry(source);
  const splitAlready = inlineSecretNamesIn(String(bytes ?? JSON.stringify(source)));
  const secrets = [...splitAlready, ...splitter.secrets.map(({ name }) => name)];
  return { source, split, secrets, lacksContent: source.stored !== undefined && !bytes };
}

const inspectManifests = (
  sources: readonly ManifestSource[],
  content: Pick<ContentStore, 'get'>,
): Promise<InspectedManifest[]> => Promise.all(sources.map((source) => inspectManifest(source, content)));

const listedSecrets = ({ source }: InspectedManifest): string[] =>
  (source.stored?.objects ?? [])
    .filter(({ kind, apiVersion }) => kind === 'Secret' && apiVersion === 'v1')
    .map(canonicalJson);

function newSecretsIn(
  sources: readonly InspectedManifest[],
  stored: readonly InspectedManifest[],
  pathOf: (position: number) => FieldPath,
): Mistake[] {
  const storedData = new Set(stored.flatMap(({ secrets }) => secrets));
  const storedNames = new Set(stored.flatMap(listedSecrets));
  // If the Content of either side is missing, Secrets can be compared only by name.
  const canCompareData = (each: InspectedManifest): boolean =>
    !each.lacksContent &&
    !(each.source.stored && stored.some((old) => old.lacksContent && listedSecrets(old).length > 0));
  const isNew = (each: InspectedManifest): boolean =>
    canCompareData(each)
      ? each.secrets.some((name) => !storedData.has(name))
      : listedSecrets(each).some((name) => !storedNames.has(name));
  const message =
    "contains the data of a Secret, which anyone who can read Addons in the hub would see; put this manifest in a Secret in the hub's namespace, and refer to it with secretRef";
  return sources.flatMap((each, index) => (isNew(each) ? { path: pathOf(index), message } : []));
}

/** Returns a mistake for each inline Secret that the stored Addon lacks or has with other data. A hub refuses those. */
export async function newInlineSecrets(
  kinds: Kinds,
  { resource, stored }: { resource: Resource; stored?: Resource },
  content: Pick<ContentStore, 'get'>,
): Promise<Mistake[]> {
  return newSecretsIn(
    await inspectManifests(manifestsOf(kinds, resource), content),
    await inspectManifests(manifestsOf(kinds, stored), content),
    (position) => pathOfSource(kinds, resource, position),
  );
}

/**
 * Adapts a bundle from `splitInlineSecrets` to a hub. Manifests that its Addons already have keep their stored form,
 * and any new inline Secret is a problem.
 */
export async function keepStoredInlineSecrets(kinds: Kinds, bundle: LoadedBundle, store: Store): Promise<LoadedBundle> {
  const content = { get: async (digest: string) => bundle.content.get(digest) ?? store.content.get(digest) };
  const [resources, problems] = [[...bundle.resources], [...bundle.problems]];
  const needed = new Set<string>();
  for (const [index, each] of bundle.resources.entries()) {
    if (validManifestsOf(kinds, each).length === 0) continue;
    const sources = await inspectManifests(manifestsOf(kinds, each.resource), content);
    const before = await store.get(each.type, each.resource.metadata.name);
    const stored = await inspectManifests(manifestsOf(kinds, before), content);
    const mistakes = newSecretsIn(sources, stored, (position) => pathOfSource(kinds, each.resource, position));
    problems.push(...mistakes.map((mistake) => each.problemAt(mistake)));
    const asStored = new Map(stored.map(({ source, split }) => [canonicalJson(split), source]));
    const kept = mapManifests(kinds, each, (source) => asStored.get(canonicalJson(source)) ?? source);
    resources[index] = kept;
    const split = sources.filter(
      ({ source }, at) => canonicalJson(source) === canonicalJson(validManifestsOf(kinds, kept)[at]),
    );
    for (const name of split.flatMap(({ secrets }) => secrets)) needed.add(name);
  }
  const secrets = bundle.secrets.filter(({ name }) => !isInlineSecretName(name) || needed.has(name));
  return { ...bundle, resources, problems, secrets };
}

/** Returns a problem for each entry of the bundle's manifests that holds the data of a Secret. */
export function inlineSecretProblems(kinds: Kinds, { resources, content }: LoadedBundle, message: string): Problem[] {
  const splitter = new InlineSecretSplitter((digest) => content.get(digest));
  return resources.flatMap((each) =>
    validManifestsOf(kinds, each).flatMap((source, index) =>
      splitter.splitEntry(source) === source
        ? []
        : each.problemAt({ path: pathOfSource(kinds, each.resource, index), message }),
    ),
  );
}
