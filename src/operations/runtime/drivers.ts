import type { DriverContext } from '../../changes/driver.ts';
import { type DriverFor, lazyDrivers } from '../../changes/drivers.ts';
import type { Connections } from '../../kube/connections.ts';
import { createConnections } from '../../providers/connections.ts';
import type { Runtime } from './runtime.ts';

/** Connections to clusters, and the drivers that use them. The caller closes the connections. */
export function openDrivers(
  { store, kubeconfigPaths, clock, scratch, env }: Runtime,
  { content, secrets }: Pick<DriverContext, 'content' | 'secrets'> = store,
  forDrivers?: Partial<DriverContext>,
): { connections: Connections; driverFor: DriverFor } {
  const connections = createConnections({ kubeconfigPaths, secrets, env });
  return { connections, driverFor: lazyDrivers({ content, secrets, connections, clock, scratch, env, ...forDrivers }) };
}
