import type { ConnectionSources, Connections } from '../../kube/connections.ts';
import { createConnections } from '../../providers/connections.ts';
import type { Runtime } from './runtime.ts';

/** Returns connections to the registered clusters, with credentials from `secrets`. The caller must close them. */
export const openConnections = (
  { kubeconfigPaths, env, store, beforeRequest }: Pick<Runtime, 'kubeconfigPaths' | 'env' | 'store' | 'beforeRequest'>,
  secrets: ConnectionSources['secrets'] = store.secrets,
): Connections => createConnections({ kubeconfigPaths, secrets, env, beforeRequest });
