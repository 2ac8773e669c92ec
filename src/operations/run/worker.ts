import { GateChecker } from '../../gates/checker.ts';
import { comparableVersion } from '../../kube/discovery/server-version.ts';
import { readContainerLog } from '../../kube/logs.ts';
import { withPermissionChecks } from '../../onboarding/permission-checks.ts';
import type { HeldLock } from '../../store/contract.ts';
import { ClusterWorker } from '../../worker/cluster-worker.ts';
import { LeaderClock } from '../../worker/leader-clock.ts';
import type { OpenWorker } from '../../worker/replica.ts';
import { openDrivers } from '../runtime/drivers.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Returns a worker for real clusters. It sends no request to one once `lock` is lost. */
export function openWorker(
  runtime: Runtime,
  { name, parallel, lock }: { name?: string; parallel: number; lock: HeldLock },
): OpenWorker {
  const { store, kinds, env } = runtime;
  const clock = name === undefined ? runtime.clock : new LeaderClock(runtime.clock);
  const { secrets } = store;
  const throwIfLost = (): void => lock.throwIfLost();
  const { connections, driverFor } = openDrivers({ ...runtime, clock, beforeRequest: throwIfLost });
  const gates = new GateChecker({ connections, secrets, env });
  const worker = new ClusterWorker({
    name,
    parallel,
    throwIfLost,
    store,
    clock,
    kinds,
    env,
    connections,
    driverFor: async (kind) => withPermissionChecks(await driverFor(kind), { connections, secrets }),
    probe: (cluster, signal) => connections.probe(cluster, signal),
    readVersion: async (cluster, signal) => comparableVersion((await connections.of(cluster)).client, signal),
    reread: async (cluster) => (await connections.of(cluster)).watches.renew(),
    renewCredential: (cluster, signal) => connections.renewCredential(cluster, signal),
    release: (cluster) => connections.release(cluster),
    checkGate: (gate, cluster, check) => gates.check(gate, cluster, check),
    readLog: async (container, { cluster, secrets: known, signal }) =>
      readContainerLog(container, known, { kube: await connections.of(cluster), signal }),
  });
  return { worker, disconnect: () => Promise.all([connections.close(), gates.close()]) };
}
