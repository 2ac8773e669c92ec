import { manifest, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { objectClaim, objectTitleOf } from '../../../helm/objects/spec/names.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../model/resources/resource.ts';
import { check } from '../../../model/validation/schema-errors.ts';
import type { LocalFiles } from '../../kind.ts';
import { objectsIn } from './claims.ts';
import { manifestStoredIn } from './decrypted-manifests.ts';
import { alternativesOf } from './manifest-overrides.ts';
import {
  type AuthoredManifestEntry,
  type AuthoredManifestSource,
  type ManifestEntry,
  type ManifestSource,
  maxManifestObjects,
} from './manifest-source.ts';
import { withMetadata } from './metadata.ts';
import type { AddonSpec } from './schema.ts';

async function readManifestSource(
  { path, namespace, commonMetadata, ...source }: AuthoredManifestSource,
  at: FieldPath,
  files: LocalFiles,
): Promise<ManifestSource> {
  const found = path && (await files.documents(path, at));
  if (!found) return source;
  const objects = found.documents.flatMap((document) => {
    const { value, mistakes = [] } = check(manifest, document.value);
    for (const { path, message } of mistakes)
      files.report(at, [document.placeOf(path), formatPath(path), message].filter(Boolean).join(': '));
    if (!value) return [];
    const object = document.decryptedSecret ? manifestStoredIn(document.decryptedSecret, value) : value;
    return withMetadata(object, { namespace, ...commonMetadata });
  });
  const kustomize = found.isKustomized ? { kustomize: true } : {};
  return { stored: { content: files.keep(objects), ...kustomize, objects: objects.map(objectNameOf) } };
}

/** Whether an override repeats an object of another entry depends on the cluster, and is left to the preflight. */
export function checkDeclaredObjects(spec: AddonSpec, files: LocalFiles): void {
  const entries = alternativesOf(spec);
  const most = entries.reduce((sum, entry) => sum + Math.max(...entry.map((each) => objectsIn(each).length)), 0);
  if (most > maxManifestObjects)
    files.report(
      ['manifests'],
      `has ${most} objects, but an addon can have at most ${maxManifestObjects}; split it into several addons`,
    );
  const everywhere = new Set<string>();
  for (const entry of entries) {
    for (const source of entry) {
      const seen = entry.length > 1 ? new Set<string>() : everywhere;
      for (const object of objectsIn(source)) {
        if (seen.has(objectClaim(object)))
          files.report(source.path, `${objectTitleOf(object)} appears twice in the manifests`);
        seen.add(objectClaim(object));
      }
    }
  }
}

async function readEntry(
  { overrides, ...own }: AuthoredManifestEntry,
  at: FieldPath,
  files: LocalFiles,
): Promise<ManifestEntry> {
  const entry = await readManifestSource(own, [...at, 'path'], files);
  if (!overrides) return entry;
  const read = overrides.map(async ({ selector, ...source }, index) => ({
    selector,
    ...(await readManifestSource(source, [...at, 'overrides', index, 'path'], files)),
  }));
  return { ...entry, overrides: await Promise.all(read) };
}

/** Turns each `path` among an addon's manifests into stored content. */
export const readLocalManifests = (
  entries: readonly AuthoredManifestEntry[],
  files: LocalFiles,
): Promise<ManifestEntry[]> =>
  Promise.all(entries.map((entry, index) => readEntry(entry, ['manifests', index], files)));
