import { Controller } from '../../controller/controller.ts';
import { defaultHelmLimits } from '../../helm/program/limits.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { NotificationSender } from '../../notifications/sender.ts';
import { Onboarder } from '../../onboarding/onboarder.ts';
import type { HeldLock } from '../../store/contract.ts';
import { limitHeapGrowth } from '../../system/process/heap.ts';
import { type Replica, silence } from '../../worker/replica.ts';
import { openDrivers } from '../runtime/drivers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { CommitStatusReporter } from '../sources/commit-statuses.ts';
import { startPolling } from '../sources/poller.ts';
import { syncEachOnce } from '../sources/sync-now.ts';
import { runHousekeeping } from './housekeeping.ts';
import { refuseHalfRestored, takeLock } from './lock.ts';
import { openWorker } from './worker.ts';

export interface DriveRequest {
  /** How many clusters this process writes to at once, over all changes. */
  readonly parallel: number;
  /** With this, the process leads the replicas of a hub, which connect at `address`. Otherwise it works alone. */
  readonly replica?: Pick<Replica, 'lead' | 'membership'>;
  readonly address?: string;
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
  given: Runtime,
  request: DriveRequest,
  whileDriving: (controller: Controller, ending: AbortSignal, changes?: readonly ChangeId[]) => Promise<Result>,
): Promise<Result> {
  const runtime = { ...given, helmLimits: given.helmLimits ?? defaultHelmLimits() };
  const { signal } = runtime;
  limitHeapGrowth();
  const lock = await takeLock(runtime, request.address);
  const { controller, own, disconnect } = createController(runtime, request, lock);
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const stopAtOnce = (): void => {
    void controller.stop();
    if (own) silence(own);
    void disconnect();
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
    request.replica?.lead(controller, ending.signal);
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
    await Promise.all([controller.stop(), own?.worker.stop(), housekeeping, polling?.stop(), commitStatuses.stop()]);
    lock.lost.removeEventListener('abort', stopAtOnce);
    await disconnect();
    await lock.release();
  }
}

/** Returns the controller, with a worker unless a replica supplies them. */
function createController(runtime: Runtime, request: DriveRequest, lock: HeldLock) {
  const { store, clock, kinds, env } = runtime;
  const { content, secrets } = store;
  const { parallel, replica, only, settleMs, onEvent, onError } = request;
  const { connections, driverFor } = openDrivers(runtime);
  const onboarder = new Onboarder({ ...runtime, content, secrets, vault: secrets });
  const sender = new NotificationSender({ secrets, clock, env });
  const membership =
    replica?.membership ?? store.membership?.({ signal: lock.lost, onError: (error) => onError('replicas', error) });
  const controller = new Controller({
    store,
    clock,
    kinds,
    driverFor,
    disconnectDrivers: () => connections.releaseAll(),
    lock,
    membership,
    onboarder,
    sender,
    only,
    settleMs,
    onEvent,
    onError,
  });
  const own = replica ? undefined : openWorker(runtime, { parallel, lock });
  if (own) controller.addWorker(own.worker.connect(controller.leader));
  return {
    controller,
    own,
    disconnect: () => Promise.all([own?.disconnect(), connections.close(), onboarder.close(), sender.close()]),
  };
}
