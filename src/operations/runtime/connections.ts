import type { ConnectionSources, Connections } from '../../kube/connections.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { createConnections } from '../../providers/connections.ts';
import type { Runtime } from './runtime.ts';

/** Returns connections to the registered clusters, with credentials from `secrets`. The caller must close them. */
export const openConnections = (
  {
    kubeconfigPaths,
    env,
    store,
    clock,
    tunnels,
    beforeRequest,
  }: Pick<Runtime, 'kubeconfigPaths' | 'env' | 'store' | 'clock' | 'tunnels' | 'beforeRequest'>,
  secrets: ConnectionSources['secrets'] = store.secrets,
): Connections => {
  const statusOf = async (cluster: string) => (await store.get(clusterType, cluster))?.status?.agent;
  return createConnections({
    kubeconfigPaths,
    secrets,
    env,
    beforeRequest,
    agents: { ...tunnels, clock, statusOf, secrets: store.secrets },
  });
};
