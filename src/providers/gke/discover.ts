import { requirePlainNames } from '../cloud/clients.ts';
import type { DiscoveredClusters } from '../contract/provider.ts';
import { googleCloudOf } from './account.ts';

export interface GkeScope {
  readonly project: string;
  readonly location?: string;
}

export async function discoverGke(
  scope: GkeScope,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<DiscoveredClusters> {
  const { project, location: only = '-' } = scope;
  requirePlainNames({ project, location: only });
  const listed = await googleCloudOf(env).call(signal, (client, options) =>
    client.listClusters({ parent: `projects/${project}/locations/${only}` }, options),
  );
  const clusters = (listed.clusters ?? []).map((cluster) => {
    const [name, location] = [cluster.name ?? '', cluster.location ?? ''];
    // A zone is its region with a letter more.
    const region = location.replace(/-[a-z]$/, '');
    return {
      name,
      scope: location,
      region,
      tags: cluster.resourceLabels ?? {},
      provider: { gke: { project, location, name } },
    };
  });
  return { clusters, unanswered: listed.missingZones ?? [] };
}
