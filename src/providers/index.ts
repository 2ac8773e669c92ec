import type { Connections } from '../kube/connections.ts';
import type { Member } from '../model/cluster.ts';
import type { Provider as ProviderSpec } from '../model/provider.ts';
import type { AksScope } from './aks/discover.ts';
import type { Discovered, Provider } from './contract.ts';
import type { EksScope } from './eks/account.ts';
import type { GkeScope } from './gke/discover.ts';

export interface ProviderContext {
  readonly connections: Pick<Connections, 'to'>;
  /** The only source of a cloud's endpoint and credentials. */
  readonly env: NodeJS.ProcessEnv;
}

/** Undefined for a cluster that names none. Each is loaded only when a cluster needs it. */
export async function providerOf(
  { provider }: Pick<Member, 'provider'>,
  { connections, env }: ProviderContext,
): Promise<Provider | undefined> {
  if (provider?.clusterApi)
    return new (await import('./cluster-api/provider.ts')).ClusterApi(provider.clusterApi, connections);
  return cloudOf(provider, env);
}

export async function cloudOf(
  provider: ProviderSpec | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Provider | undefined> {
  if (provider?.aks) return new (await import('./aks/provider.ts')).Aks(provider.aks, env);
  if (provider?.gke) return new (await import('./gke/provider.ts')).Gke(provider.gke, env);
  if (provider?.eks) return new (await import('./eks/provider.ts')).Eks(provider.eks, env);
  return undefined;
}

/** A part of a cloud whose clusters can be listed. */
export type Account = { aks: AksScope } | { gke: GkeScope } | { eks: EksScope };

export async function clustersIn(account: Account, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Discovered> {
  if ('aks' in account) return (await import('./aks/discover.ts')).discoverAks(account.aks, env, signal);
  if ('gke' in account) return (await import('./gke/discover.ts')).discoverGke(account.gke, env, signal);
  return (await import('./eks/discover.ts')).discoverEks(account.eks, env, signal);
}
