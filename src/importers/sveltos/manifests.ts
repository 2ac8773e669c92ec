import type { AuthoredManifestSource } from '../../changes/addon/spec/manifest-source.ts';
import { type Manifest, manifest } from '../../helm/objects/spec/manifest.ts';
import type { PatchSpec } from '../../helm/release/spec/patches.ts';
import { formatPath } from '../../model/reporting/wording.ts';
import { check } from '../../model/validation/schema-errors.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { FieldLocation } from '../report.ts';
import { type Objects, objectsInFolder, objectsOfKustomization } from './checkouts.ts';
import { patched } from './patches.ts';
import { type ObjectName, secretRefsOf } from './references.ts';
import type { Resolver } from './resolver.ts';
import type { ProfileContent } from './schema.ts';

export interface Manifests {
  readonly sources: AuthoredManifestSource[];
  /** The objects of the sources, apart from those that stay in a Secret. */
  readonly objects: Manifest[];
}

interface ManifestContext {
  readonly resolver: Resolver;
  readonly patches: readonly PatchSpec[];
}

const itemsOf = (document: unknown): unknown[] =>
  (String(Object(document).kind).endsWith('List') && Object(document).items) || [document];

function validManifests(documents: readonly unknown[], location: FieldLocation): Manifest[] {
  return documents.flatMap(itemsOf).flatMap((document, index) => {
    const { value, mistakes = [] } = check(manifest, document);
    for (const { path, message } of mistakes) location.refuse(`object ${index + 1}: ${formatPath(path)} ${message}`);
    return value ?? [];
  });
}

async function withPatches(given: Manifest[], location: FieldLocation, { resolver, patches }: ManifestContext) {
  const objects = validManifests(await patched(given, patches, location, resolver.context.tree), location);
  return { sources: objects.map((inline) => ({ inline })), objects };
}

async function fromObject(
  reference: ObjectName,
  location: FieldLocation,
  context: ManifestContext,
): Promise<Manifests> {
  const { resolver, patches } = context;
  const forEachCluster = resolver.secretForEachCluster(reference, location);
  const found = forEachCluster ?? resolver.find(reference, location);
  if (found?.kind === 'Secret') {
    if (patches.length > 0)
      location.refuse('its objects stay in their Secret, where no patch reaches them; give it a profile of its own');
    return { sources: secretRefsOf(found, (forEachCluster && reference.optional) || undefined), objects: [] };
  }
  const objects = (found?.texts ?? []).flatMap(({ text, location: at }) =>
    validManifests(resolver.yaml(text, { isTemplate: Boolean(found?.isTemplate), areManifests: true }, at), at),
  );
  return withPatches(objects, location, context);
}

async function fromCheckout({ objects, path, namespace }: Objects, location: FieldLocation, context: ManifestContext) {
  const given = validManifests(objects, location.at('path'));
  const manifests = await withPatches(given, location, context);
  if (path && sameJson(manifests.objects, given)) return { ...manifests, sources: [{ path, namespace }] };
  const message = 'The Addon has a copy of these objects, because Sveltos changes them. Edit the copy from now on.';
  if (given.length > 0) location.at('path').warn('ObjectsCopied', message);
  return manifests;
}

/** Converts `policyRefs` and `kustomizationRefs`. */
export async function manifestsOf(
  { policyRefs = [], kustomizationRefs = [] }: ProfileContent,
  location: FieldLocation,
  context: ManifestContext,
): Promise<Manifests> {
  const { resolver } = context;
  const all: Manifests[] = [];
  for (const [index, reference] of policyRefs.entries()) {
    const at = location.at('policyRefs', index);
    if (reference.kind === 'ConfigMap' || reference.kind === 'Secret')
      all.push(await fromObject(reference, at, context));
    else all.push(await fromCheckout(await objectsInFolder(reference, at, resolver), at, context));
  }
  for (const [index, reference] of kustomizationRefs.entries()) {
    const at = location.at('kustomizationRefs', index);
    all.push(await fromCheckout(await objectsOfKustomization(reference, at, resolver), at, context));
  }
  return { sources: all.flatMap(({ sources }) => sources), objects: all.flatMap(({ objects }) => objects) };
}
