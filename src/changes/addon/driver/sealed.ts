import { createStandIns } from '../../../helm/program/sealed-client.ts';
import { replaceInManifest } from '../../../model/secrets/withholding.ts';
import type { AddonComparisonRequest, AddonContent } from '../spec/types.ts';

/** Returns the requests with stand-ins for the values in their manifests that may be secret. */
export function withStandIns(cases: readonly AddonComparisonRequest[]): AddonComparisonRequest[] {
  const standIn = createStandIns();
  // Clusters share their revision's content, so each content is replaced once.
  const replaced = new Map<AddonContent, AddonContent>();
  const replace = (content: AddonContent | undefined): AddonContent | undefined => {
    if (!content?.manifests) return content;
    if (!replaced.has(content))
      replaced.set(content, {
        ...content,
        manifests: content.manifests.map((each) => replaceInManifest(each, standIn)),
      });
    return replaced.get(content);
  };
  return cases.map((each) => ({ ...each, applied: replace(each.applied), wanted: replace(each.wanted) }));
}
