import type { Connections } from '../kube/connections.ts';
import type { Member } from '../model/cluster.ts';
import type { Provider } from './contract.ts';

export interface ProviderContext {
  readonly connections: Connections;
  readonly env: NodeJS.ProcessEnv;
}

/** Undefined for a cluster that names none. Each is loaded only when a cluster needs it. */
export async function providerOf(
  { provider }: Member,
  { connections }: ProviderContext,
): Promise<Provider | undefined> {
  if (provider?.clusterApi)
    return new (await import('./cluster-api/provider.ts')).ClusterApi(provider.clusterApi, connections);
  return undefined;
}
