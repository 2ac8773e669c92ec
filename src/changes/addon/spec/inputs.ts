import { inputUsesOfLayer, inputUsesOfReleases } from '../../../helm/release/spec/inputs.ts';
import type { InputUse } from '../../../model/resources/inputs.ts';
import type { SecretKeyRef, SecretReader } from '../../../model/resources/secret.ts';
import { joinManifests } from './decrypted-manifests.ts';
import type { AddonSpec } from './schema.ts';
import type { AddonContent } from './types.ts';

export const secretSourcesOf = ({ manifests = [] }: AddonSpec): SecretKeyRef[] =>
  manifests.flatMap(({ secretRef }) => secretRef ?? []);

/** Returns the Secrets and the labels that an addon's releases and manifests are rendered from. */
export async function usesOfAddon(content: AddonContent, secrets: SecretReader): Promise<InputUse[]> {
  const { releases, manifests = [], secretManifests = [] } = content;
  const ofManifests = inputUsesOfLayer({
    values: await joinManifests(manifests, secrets),
    valuesFrom: secretManifests.map((secretRef) => ({ secretRef })),
  });
  return [...inputUsesOfReleases(releases), ...ofManifests];
}
