import { objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { objectTitleOf } from '../../../helm/objects/spec/names.ts';
import { partsOfReleases } from '../../../helm/release/spec/parts.ts';
import type { RevisionParts } from '../../../model/reporting/field-changes.ts';
import type { Mapping } from '../../../model/values/merge.ts';
import type { AddonContent } from './types.ts';

/** Returns an addon's releases and objects as people compare them between revisions. */
export function partsOfAddon(content: AddonContent): RevisionParts {
  const { releases, kubeVersion, manifests = [], secretManifests, alternatives = [] } = content;
  const selectors = new Map(
    alternatives.flat().flatMap(({ selector, manifests: positions }) => positions.map((each) => [each, selector])),
  );
  const objects = new Map<string, Mapping>();
  const copies = new Map<string, number>();
  for (const [position, inline] of manifests.entries()) {
    // The overrides of an entry may each have the same object.
    const title = objectTitleOf(objectNameOf(inline));
    copies.set(title, (copies.get(title) ?? 0) + 1);
    const key = copies.get(title) === 1 ? title : `${title} (variant ${copies.get(title)})`;
    // A revision has only the name of an encrypted object, and that of the Secret which holds the rest.
    const fields = inline.storedManifest ? { encryptedContent: inline.storedManifest } : { inline };
    objects.set(key, { ...fields, clusterSelector: selectors.get(position) });
  }
  return {
    ...partsOfReleases(releases),
    ...Object.fromEntries(objects),
    Spec: { kubeVersion, manifestsFromSecrets: secretManifests },
  };
}
