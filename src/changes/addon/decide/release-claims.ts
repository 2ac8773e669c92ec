import type { ObjectName } from '../../../helm/objects/spec/manifest.ts';
import { appliedByValueOf } from '../../../helm/objects/spec/marks.ts';
import { releaseNameOf } from '../../../helm/release/spec/chart.ts';
import type { ReleaseClaims } from '../../../helm/release/spec/request.ts';
import type { Claimant } from '../../driver.ts';
import { declaredObjects } from '../spec/claims.ts';
import { secretSourcesOf } from '../spec/inputs.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonCheckpoint, AddonContent } from '../spec/types.ts';

/** The reconciler indexes each list of names once, so every cluster gets the same list for one spec. */
const namesBySpec = new WeakMap<AddonSpec, readonly ObjectName[]>();

export function declaredNamesOf(spec: AddonSpec): readonly ObjectName[] {
  const names = namesBySpec.get(spec) ?? declaredObjects(spec).map(({ object }) => object);
  namesBySpec.set(spec, names);
  return names;
}

/** An addon claims every release and object that its spec names, whether or not it has begun on the cluster. */
export function addonReleaseClaimsOf({
  change,
  spec,
  checkpoint,
}: Omit<Claimant<AddonSpec, AddonContent, AddonCheckpoint>, 'upcoming'>): ReleaseClaims {
  const inventory = checkpoint?.objects ?? [];
  // Only the addon's own driver reads manifests out of Secrets. Other kinds know those objects once they are applied.
  const declared = secretSourcesOf(spec).length > 0 ? [...declaredNamesOf(spec), ...inventory] : declaredNamesOf(spec);
  return {
    change,
    releases: (spec.helmCharts ?? []).map(releaseNameOf),
    heldReleases: Object.keys(checkpoint?.releases ?? {}),
    objects: { label: appliedByValueOf(change), declared, inventory },
  };
}
