import { Controller } from '../../controller/controller.ts';
import { GateChecker } from '../../gates/checker.ts';
import { comparableVersion } from '../../kube/discovery/server-version.ts';
import { readContainerLog } from '../../kube/logs.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { NotificationSender } from '../../notifications/sender.ts';
import { Onboarder } from '../../onboarding/onboarder.ts';
import { withPermissionChecks } from '../../onboarding/permission-checks.ts';
import { limitHeapGrowth } from '../../system/process/heap.ts';
import { openDrivers } from '../runtime/drivers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CommitStatusReporter } from '../sources/commit-statuses.ts';
import { startPolling } from '../sources/poller.ts';
import { syncEachOnce } from '../sources/sync-now.ts';
import { runHousekeeping } from './housekeeping.ts';
import { refuseHalfRestored, takeLock } from './lock.ts';

export interface DriveRequest {
  /** How many clusters are written to at once, over all changes. */
  readonly parallel: number;
  /** If this is set, only that cluster is worked on, and no rollout advances. */
  readonly only?: string;
  /** How long the objects of one commit may take to arrive. The default is no time. */
  readonly settleMs?: number;
  /** Whether Sources are read at their intervals, or once before driving starts. If unset, they are not read. */
  readonly readsSources?: 'AtIntervals' | 'Once';
  /** This runs with the lock held, before driving starts. */
  prepare?(): Promise<void>;
  /** Returns the only changes to work on. It is called once `prepare` has run and Sources have been read. */
  selectChanges?(): Promise<readonly ChangeId[]>;
  onEvent?(event: AuditEvent): void;
  onError(subject: string, error: unknown): void;
}

/** The lock was lost while this process was driving. */
class LockLost extends Error {}

/**
 * Takes the lock, and runs a controller until `whileDriving` returns. `whileDriving` must return when `ending` aborts,
 * which happens when the runtime's signal aborts or the lock is lost. Throws LockHeld or LockLost.
 */
export async function drive<Result>(
  runtime: Runtime,
  request: DriveRequest,
  whileDriving: (controller: Controller, ending: AbortSignal, changes?: readonly ChangeId[]) => Promise<Result>,
): Promise<Result> {
  const { signal } = runtime;
  limitHeapGrowth();
  const lock = await takeLock(runtime);
  const { controller, disconnect } = createController(runtime, request);
  const ending = new AbortController();
  const end = (): void => ending.abort();
  // helm reaches clusters only through this process's connections, so closing them stops it at once. A signal would
  // first let helm mark its release, on which the next leader may be working by then.
  const stopAtOnce = (): void => {
    void disconnect();
    void controller.stop();
    end();
  };
  signal.addEventListener('abort', end);
  lock.lost.addEventListener('abort', stopAtOnce);
  if (signal.aborted) end();
  const driving = { ...runtime, signal: ending.signal };
  const { readsSources, onEvent, onError } = request;
  let housekeeping: Promise<void> | undefined;
  let polling: { stop(): Promise<void> } | undefined;
  const commitStatuses = new CommitStatusReporter(runtime, controller, onError);
  try {
    await refuseHalfRestored(runtime);
    await request.prepare?.();
    if (readsSources === 'Once') await syncEachOnce(driving, { lost: lock.lost, onEvent });
    const changes = await request.selectChanges?.();
    await controller.start(changes);
    housekeeping = runHousekeeping(driving, (error) => onError('housekeeping', error));
    if (readsSources) {
      polling = startPolling(driving, {
        controller,
        lost: lock.lost,
        polls: readsSources === 'AtIntervals',
        onEvent,
        onError,
      });
      commitStatuses.start();
    }
    const result = await whileDriving(controller, ending.signal, changes);
    lock.lost.throwIfAborted();
    if (readsSources && !ending.signal.aborted) await commitStatuses.flush();
    return result;
  } catch (error) {
    throw lock.lost.aborted ? new LockLost(`the controller stopped, because ${messageOf(lock.lost.reason)}`) : error;
  } finally {
    end();
    signal.removeEventListener('abort', end);
    await Promise.all([controller.stop(), housekeeping, polling?.stop(), commitStatuses.stop()]);
    lock.lost.removeEventListener('abort', stopAtOnce);
    await disconnect();
    await lock.release();
  }
}

function createController(
  runtime: Runtime,
  request: DriveRequest,
): { controller: Controller; disconnect(): Promise<unknown> } {
  const { store, clock, kinds, env } = runtime;
  const { connections, driverFor } = openDrivers(runtime);
  const gates = new GateChecker({ connections, secrets: store.secrets, env });
  const { content, secrets } = store;

  const onboarder = new Onboarder({ ...runtime, content, secrets, vault: secrets });
  const sender = new NotificationSender({ secrets, clock, env });
  const controller = new Controller({
    store,
    clock,
    kinds,
    driverFor: async (kind) => withPermissionChecks(await driverFor(kind), { connections, secrets }),
    probe: (cluster, signal) => connections.probe(cluster, signal),
    readVersion: async (cluster, signal) => comparableVersion((await connections.of(cluster)).client, signal),
    reread: async (cluster) => (await connections.of(cluster)).watches.renew(),
    renewCredential: (cluster, signal) => connections.renewCredential(cluster, signal),
    release: async (cluster) => void (await Promise.all([connections.release(cluster), onboarder.release(cluster)])),
    checkGate: (gate, cluster, check) => gates.check(gate, cluster, check),
    readLog: async (container, { cluster, secrets: known, signal }) =>
      readContainerLog(container, known, { kube: await connections.of(cluster), signal }),
    connections,
    env,
    onboarder,
    sender,
    only: request.only,
    maxActions: request.parallel,
    settleMs: request.settleMs,
    onEvent: request.onEvent,
    onError: request.onError,
  });
  return {
    controller,
    disconnect: () => Promise.all([connections.close(), gates.close(), onboarder.close(), sender.close()]),
  };
}
