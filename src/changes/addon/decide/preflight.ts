import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { AddonContent } from '../spec/types.ts';
import { manifestsFor } from './desired.ts';

export const manifestsDoNotRender = (error: unknown): Finding => ({
  severity: 'Blocker',
  code: 'RenderFailed',
  object: 'spec.manifests',
  message: messageOf(error),
});

/** Returns a Blocker for the first cluster for which the placeholders of the manifests cannot be filled. */
export function preflightManifests(content: AddonContent, clusters: readonly FleetMember[]): Finding[] {
  for (const cluster of content.manifests ? clusters : []) {
    try {
      manifestsFor(content, cluster);
    } catch (error) {
      return [{ ...manifestsDoNotRender(error), cluster: cluster.name }];
    }
  }
  return [];
}
