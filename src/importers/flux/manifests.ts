// Writes objects as the `manifests` of an Addon. A folder or a file is referred to if Sluice reads the same objects in
// it as Flux builds. Any other object is copied.
import type { AuthoredManifestEntry } from '../../changes/addon/spec/manifest-source.ts';
import { withMetadata } from '../../changes/addon/spec/metadata.ts';
import { type Manifest, manifest } from '../../helm/objects/spec/manifest.ts';
import { Decryption } from '../../load/encrypted/decryption.ts';
import { ManifestReader } from '../../load/local/manifests.ts';
import { hasPlaceholders } from '../../model/expressions/substitution.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { groupsInOrder } from '../output/groups.ts';
import type { ObjectSet } from './build/cluster.ts';
import { hasMarkers } from './build/markers.ts';
import type { EnvironmentContext } from './context.ts';
import { type BuiltObject, isEncrypted } from './objects.ts';

type Texts = Record<string, string> | undefined;

const titleOf = ({ kind, metadata }: Manifest): string => `${kind}/${metadata.name}`;

/** Returns the entries of `built` that `written` lacks. */
function added(built: Texts, written: Texts): Texts {
  const entries = Object.entries(built ?? {}).filter(([key, value]) => written?.[key] !== value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Returns the entry for a path that has the objects `found`, if its namespace and metadata can make those the built ones. */
function entryFor(
  path: string,
  found: readonly unknown[],
  objects: readonly BuiltObject[],
): AuthoredManifestEntry | undefined {
  const written = found.flatMap((each) => manifest.safeParse(each).data ?? []);
  const built = objects.map(({ value }) => value);
  if (written.length !== found.length || hasPlaceholders(written) || hasMarkers(built)) return undefined;
  const byTitle = new Map(written.map((each) => [titleOf(each), each.metadata]));
  const pairs = built.map((each) => ({ after: each.metadata, before: byTitle.get(titleOf(each)) }));
  const namespace = pairs.find(({ after, before }) => after.namespace !== before?.namespace)?.after.namespace;
  const [labels, annotations] = (['labels', 'annotations'] as const).map((field) =>
    added(Object.assign({}, ...pairs.map(({ after, before }) => added(after[field], before?.[field]))), {}),
  );
  const textOf = (list: readonly Manifest[]): string => list.map(canonicalJson).sort().join();
  if (textOf(written.map((each) => withMetadata(each, { namespace, labels, annotations }))) !== textOf(built))
    return undefined;
  return { path, namespace, commonMetadata: (labels ?? annotations) && { labels, annotations } };
}

async function folderEntry(folder: string, objects: readonly BuiltObject[], { tree }: EnvironmentContext) {
  const reader = new ManifestReader(tree, new Decryption());
  // A folder that Sluice cannot read by itself is no mistake: its files are tried next.
  const isRead = await reader.read(folder).then(
    () => true,
    () => false,
  );
  const found = reader.documents.map(({ value }) => value);
  return isRead ? entryFor(folder, found, objects) : undefined;
}

function fileEntry(objects: readonly BuiltObject[]): AuthoredManifestEntry | undefined {
  const { path, documents = [] } = objects[0]?.file ?? {};
  const found = documents.map(({ value }) => value);
  return path ? entryFor(path, found, objects) : undefined;
}

function copyOf(object: BuiltObject, { markers }: EnvironmentContext): AuthoredManifestEntry[] {
  const { value, location } = object;
  if (isEncrypted(object))
    return (
      location.refuse(
        'is encrypted, and Kustomize generates or changes it; move it into a Kustomize folder of its own, and list that under manifests',
      ) ?? []
    );
  const [variable] = value.kind === 'Secret' ? markers.variablesIn(value) : [];
  if (variable)
    return (
      location.refuse(
        `needs the variable ${variable.name}, which is secret or not in the files; write the Secret out, encrypt it with SOPS, and list it under manifests`,
      ) ?? []
    );
  const inline = markers.withPlaceholders(value, location);
  return inline && location.read(manifest, inline) ? [{ inline }] : [];
}

/** `objects` are those of the set that are to be delivered. One that is refused is left out. */
export async function manifestsOf(
  set: ObjectSet,
  objects: readonly BuiltObject[],
  context: EnvironmentContext,
): Promise<AuthoredManifestEntry[]> {
  const isWhole = objects.length > 0 && objects.length === set.objects.length;
  const whole = isWhole && set.folder && (await folderEntry(set.folder, objects, context));
  if (whole) return [whole];
  return groupsInOrder(objects, ({ file }) => file?.path).flatMap(
    (ofFile) =>
      fileEntry(ofFile) ??
      // Kustomize may have built the file once for each of several namespaces.
      groupsInOrder(ofFile, ({ value }) => value.metadata.namespace).flatMap(
        (group) => fileEntry(group) ?? group.flatMap((object) => copyOf(object, context)),
      ),
  );
}
