import { inputUsesOfLayer, inputUsesOfReleases } from '../../../helm/release/spec/inputs.ts';
import type { InputUse } from '../../../model/resources/inputs.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { joinManifests } from './decrypted-manifests.ts';
import type { AddonContent, ResolvedAlternative } from './types.ts';

/** Returns the positions of what every cluster gets, which is all that belongs to no alternative. */
function commonPartOf({ manifests = [], secretManifests = [], alternatives = [] }: AddonContent): ResolvedAlternative {
  const others = (items: readonly unknown[], field: 'manifests' | 'secretManifests'): number[] => {
    const taken = new Set(alternatives.flat().flatMap((each) => each[field]));
    return [...items.keys()].filter((index) => !taken.has(index));
  };
  return { manifests: others(manifests, 'manifests'), secretManifests: others(secretManifests, 'secretManifests') };
}

/** Returns the Secrets and the labels that an addon's releases and manifests are rendered from. */
export async function usesOfAddon(content: AddonContent, secrets: SecretReader): Promise<InputUse[]> {
  const { releases, manifests = [], secretManifests = [], alternatives = [] } = content;
  const objects = await joinManifests(manifests, secrets);
  const ofManifests = [commonPartOf(content), ...alternatives.flat()].flatMap((part) =>
    inputUsesOfLayer({
      selector: part.selector,
      values: part.manifests.map((index) => objects[index]),
      valuesFrom: part.secretManifests.map((index) => ({ secretRef: secretManifests[index] })),
    }),
  );
  return [...inputUsesOfReleases(releases), ...ofManifests];
}
