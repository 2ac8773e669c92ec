import type { DriverContext } from '../../changes/driver.ts';
import { type DriverFor, lazyDrivers } from '../../changes/drivers.ts';
import { defaultHelmLimits, helmLimitsWithin } from '../../helm/program/limits.ts';
import type { Connections } from '../../kube/connections.ts';
import { openConnections } from './connections.ts';
import { gitChartReader } from './git-charts.ts';
import type { Runtime } from './runtime.ts';

/** Returns connections to the clusters, and the drivers that use them. The caller must close the connections. */
export function openDrivers(
  runtime: Runtime,
  { content, secrets }: Pick<DriverContext, 'content' | 'secrets'> = runtime.store,
  forDrivers?: Partial<DriverContext>,
): { connections: Connections; driverFor: DriverFor } {
  const { clock, scratch, env, helmLimits } = runtime;
  const connections = openConnections(runtime, secrets);
  const context = {
    content,
    secrets,
    connections,
    clock,
    scratch,
    env,
    helmLimits,
    readGitChart: gitChartReader(runtime),
    ...forDrivers,
  };
  return { connections, driverFor: lazyDrivers(context, runtime.helmMebibytes) };
}

/** Returns what a driver is given, for an operation that uses parts of one. The caller must close the connections. */
export function openDriverContext(runtime: Runtime): DriverContext {
  const { store, clock, scratch, env, helmMebibytes } = runtime;
  const helmLimits = helmMebibytes ? helmLimitsWithin(helmMebibytes) : defaultHelmLimits();
  const { content, secrets } = store;
  return { content, secrets, connections: openConnections(runtime), clock, scratch, env, helmLimits };
}
