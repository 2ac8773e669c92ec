// What an addon's spec claims. Two addons with the same claim cannot share a cluster.

import { type ObjectName, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { objectClaim } from '../../../helm/objects/spec/names.ts';
import { type HelmChartSpec, releaseNameOf } from '../../../helm/release/spec/chart.ts';
import { type ReleaseName, releaseKey } from '../../../helm/spec/release-name.ts';
import type { Claim, FieldPath } from '../../../model/resources/resource.ts';
import type { ManifestSource } from './manifest-source.ts';

interface ClaimingFields {
  readonly helmCharts?: readonly HelmChartSpec[];
  readonly manifests?: readonly ManifestSource[];
}

export const releaseClaim = (release: ReleaseName): string => `release ${releaseKey(release)}`;

/** Returns the objects of an addon's manifests, whose names may have placeholders. Objects in Secrets are not among them. */
export function declaredObjects({ manifests = [] }: ClaimingFields): { object: ObjectName; path: FieldPath }[] {
  return manifests.flatMap(({ inline, stored }, index) =>
    (inline ? [objectNameOf(inline)] : (stored?.objects ?? [])).map((object) => ({
      object,
      path: ['manifests', index],
    })),
  );
}

export const addonClaimsOf = (spec: ClaimingFields): Claim[] => [
  ...(spec.helmCharts ?? []).map((chart, index) => ({
    version: chart.chartVersion,
    what: releaseClaim(releaseNameOf(chart)),
    path: ['helmCharts', index, 'releaseName'],
  })),
  ...declaredObjects(spec).map(({ object, path }) => ({ what: objectClaim(object), path })),
];
