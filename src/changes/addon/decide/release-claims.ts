import { appliedByValueOf } from '../../../helm/objects/spec/marks.ts';
import { releaseNameOf } from '../../../helm/release/spec/chart.ts';
import type { ReleaseClaims } from '../../../helm/release/spec/request.ts';
import type { Labelled } from '../../../model/expressions/expression.ts';
import type { Claimant } from '../../driver.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonCheckpoint, AddonContent } from '../spec/types.ts';
import { declaredFor } from './cluster-content.ts';

/** An addon claims every release and object that its spec names, whether or not it has begun on the cluster. */
export function addonReleaseClaimsOf(
  { change, spec, checkpoint }: Omit<Claimant<AddonSpec, AddonContent, AddonCheckpoint>, 'upcoming'>,
  cluster: Labelled,
): ReleaseClaims {
  const { objects, secrets } = declaredFor(spec, cluster);
  const inventory = checkpoint?.objects ?? [];
  // Only the addon's own driver reads manifests out of Secrets. Other kinds know those objects once they are applied.
  const declared = secrets.length > 0 ? [...objects, ...inventory] : objects;
  return {
    change,
    releases: (spec.helmCharts ?? []).map(releaseNameOf),
    heldReleases: Object.keys(checkpoint?.releases ?? {}),
    objects: { label: appliedByValueOf(change), declared, inventory },
  };
}
