// What an addon's spec claims. Two addons with the same claim cannot share a cluster.

import { type ObjectName, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { objectClaim } from '../../../helm/objects/spec/names.ts';
import { type HelmChartSpec, releaseNameOf } from '../../../helm/release/spec/chart.ts';
import { type ReleaseName, releaseKey } from '../../../helm/spec/release-name.ts';
import type { Claim } from '../../../model/resources/resource.ts';
import { alternativesOf, chosenFor } from './manifest-overrides.ts';
import type { ManifestEntry, ManifestSource } from './manifest-source.ts';

interface ClaimingFields {
  readonly helmCharts?: readonly HelmChartSpec[];
  readonly manifests?: readonly ManifestEntry[];
}

export const releaseClaim = (release: ReleaseName): string => `release ${releaseKey(release)}`;

/** Returns the objects of one source of manifests, whose names may have placeholders. A Secret's are not known. */
export const objectsIn = ({ inline, stored }: ManifestSource): ObjectName[] =>
  inline ? [objectNameOf(inline)] : (stored?.objects ?? []);

export const addonClaimsOf = (spec: ClaimingFields): Claim[] => [
  ...(spec.helmCharts ?? []).map((chart, index) => ({
    version: chart.chartVersion,
    what: releaseClaim(releaseNameOf(chart)),
    path: ['helmCharts', index, 'releaseName'],
  })),
  ...alternativesOf(spec).flatMap((alternatives) =>
    alternatives.flatMap((each) => {
      const holdsOn: Claim['holdsOn'] =
        alternatives.length > 1 ? (cluster) => chosenFor(alternatives, cluster) === each : undefined;
      return objectsIn(each).map((object) => ({ what: objectClaim(object), path: each.path, holdsOn }));
    }),
  ),
];
