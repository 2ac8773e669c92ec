import type { Manifest } from '../../../helm/objects/spec/manifest.ts';
import { sourceAnnotation } from '../../../helm/objects/spec/marks.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { isDecryptedSecretName, readDecrypted } from '../../../model/secrets/decrypted.ts';
import { joinInlineSecrets } from '../../../model/secrets/inline-secret.ts';
import { withMetadata } from './metadata.ts';

/**
 * Returns what a revision holds of a manifest with encrypted values: its name, and the Secret that has the whole
 * object. The annotation makes plans and messages hide the object, as they hide any that comes out of a Secret.
 */
export const manifestStoredIn = (secret: string, { apiVersion, kind, metadata }: Manifest): Manifest => ({
  apiVersion,
  kind,
  metadata: { name: metadata.name, namespace: metadata.namespace, annotations: { [sourceAnnotation]: secret } },
  storedManifest: secret,
});

async function wholeManifest(object: Manifest, secrets: SecretReader): Promise<Manifest> {
  const name = String(object.storedManifest);
  if (!isDecryptedSecretName(name)) return object;
  const whole = (await readDecrypted(name, secrets)) as Manifest | undefined;
  if (!whole) return object;
  return withMetadata(whole, object.metadata);
}

/**
 * Puts back what the secret store holds of a revision's manifests: the data of inline Secrets, and decrypted objects.
 * Returns `manifests` itself if there is none. Throws MissingInlineSecret.
 */
export async function joinManifests(
  manifests: readonly Manifest[],
  secrets: SecretReader,
): Promise<readonly Manifest[]> {
  const joined = await joinInlineSecrets(manifests, secrets);
  if (!joined.some(({ storedManifest }) => storedManifest)) return joined;
  return Promise.all(joined.map((object) => wholeManifest(object, secrets)));
}
