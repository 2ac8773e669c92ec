import { manifest, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { objectClaim, objectTitleOf } from '../../../helm/objects/spec/names.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import type { FieldPath } from '../../../model/resources/resource.ts';
import { check } from '../../../model/validation/schema-errors.ts';
import type { LocalFiles } from '../../kind.ts';
import { declaredObjects } from './claims.ts';
import { manifestStoredIn } from './decrypted-manifests.ts';
import { type AuthoredManifestSource, type ManifestSource, maxManifestObjects } from './manifest-source.ts';
import type { AddonSpec } from './schema.ts';

async function readManifestSource(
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
    return value && document.decryptedSecret ? manifestStoredIn(document.decryptedSecret, value) : (value ?? []);
  });
  const kustomize = found.isKustomized ? { kustomize: true } : {};
  return { stored: { content: files.keep(objects), ...kustomize, objects: objects.map(objectNameOf) } };
}

export function checkDeclaredObjects(spec: AddonSpec, files: LocalFiles): void {
  const declared = declaredObjects(spec);
  if (declared.length > maxManifestObjects)
    files.report(
      ['manifests'],
      `has ${declared.length} objects, but an addon can have at most ${maxManifestObjects}; split it into several addons`,
    );
  const seen = new Set<string>();
  for (const { object, path } of declared) {
    if (seen.has(objectClaim(object))) files.report(path, `${objectTitleOf(object)} appears twice in the manifests`);
    seen.add(objectClaim(object));
  }
}

/** Turns each `path` among an addon's manifests into stored content. */
export const readLocalManifests = (
  sources: readonly AuthoredManifestSource[],
  files: LocalFiles,
): Promise<ManifestSource[]> =>
  Promise.all(sources.map((source, index) => readManifestSource(source, ['manifests', index, 'path'], files)));
