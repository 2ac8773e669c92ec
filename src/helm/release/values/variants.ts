import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import { desiredReleaseFor, overridesFor, sourcesFor } from '../render/desired.ts';
import { ownFilesOf } from '../render/own-files.ts';
import type { DesiredRelease, ResolvedRelease } from '../spec/resolved.ts';

/** Clusters that get the same chart, and their values from the same places. */
export interface Variant {
  readonly clusters: [FleetMember, ...FleetMember[]];
  /** The release as the first of the clusters gets it. */
  readonly desired: DesiredRelease;
}

export async function variantsOf(
  release: ResolvedRelease,
  clusters: readonly FleetMember[],
  secrets: SecretReader,
): Promise<Variant[]> {
  const variants = new Map<string, Variant>();
  for (const cluster of clusters) {
    const key = JSON.stringify([
      overridesFor(release, cluster).map((override) => release.overrides.indexOf(override)),
      ownFilesOf(release, cluster).map(({ name, values }) => values && name),
      sourcesFor(release, cluster).map(({ secretRef }) => secretRef),
    ]);
    const variant = variants.get(key);
    if (variant) variant.clusters.push(cluster);
    else variants.set(key, { clusters: [cluster], desired: await desiredReleaseFor(release, cluster, secrets) });
  }
  return [...variants.values()];
}
