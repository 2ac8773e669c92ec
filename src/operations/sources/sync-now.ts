import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { Refused } from '../../model/reporting/errors.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { hasSyncRequest, type Source, sourceType, syncRequestAnnotation } from '../../model/resources/source.ts';
import { LockHeld } from '../../store/contract.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { delay } from '../../system/time/delay.ts';
import { refuseHalfRestored, takeLock } from '../run/lock.ts';
import { requireRole } from '../runtime/access.ts';
import { requireStored } from '../runtime/lookup.ts';
import { type Runtime, readCache, recorderOf } from '../runtime/runtime.ts';
import type { Leader } from './store-commit.ts';

export const syncReport = z.object({ source: z.string(), status: sourceType.status });
export type SyncReport = z.infer<typeof syncReport>;

const checkEveryMs = 250;

/** Sets an annotation of a Source to a new value, for the leader to see. Returns the Source as it is then. */
export const signalSource = (runtime: Runtime, name: string, annotation: string): Promise<Source> =>
  retryOnConflict(async () => {
    const { metadata, ...source } = await requireStored(runtime, sourceType, name);
    const annotations = { ...metadata.annotations, [annotation]: randomUUID() };
    return runtime.store.update({ ...source, metadata: { ...metadata, annotations } });
  });

/** Asks the leader to read and apply a Source now, even if its commit has been applied before. */
async function requestSync(runtime: Runtime, name: string): Promise<void> {
  requireRole(runtime, 'operator');
  // An API server never takes the lock for a request, so without a leader nobody would answer.
  if (runtime.live && !(await runtime.store.lockHolder()))
    throw new Refused('no replica of the server runs the controller at the moment; try again shortly');
  await signalSource(runtime, name, syncRequestAnnotation);
  await recorderOf(runtime).record({ action: 'SyncRequested', object: `source/${name}` });
}

/** Reads and applies a Source now, and waits for the result. The leader does that or, if there is none, this process. */
export async function syncNow(runtime: Runtime, name: string): Promise<SyncReport> {
  const { store, clock, signal } = runtime;
  await requestSync(runtime, name);
  for (;;) {
    const source = await requireStored(runtime, sourceType, name);
    if (!hasSyncRequest(source)) return { source: name, status: source.status ?? {} };
    signal.throwIfAborted();
    if (runtime.live || (await store.lockHolder())) await delay(clock, checkEveryMs, signal);
    else await syncUnderOwnLock(runtime, name);
  }
}

async function syncUnderOwnLock(runtime: Runtime, name: string): Promise<void> {
  const lock = await takeLock(runtime).catch((error) =>
    error instanceof LockHeld ? undefined : Promise.reject(error),
  );
  if (!lock) return delay(runtime.clock, checkEveryMs, runtime.signal);
  try {
    await refuseHalfRestored(runtime);
    await syncWithoutController(runtime, await requireStored(runtime, sourceType, name), { lost: lock.lost });
  } finally {
    await lock.release();
  }
}

interface OwnLock {
  readonly lost: AbortSignal;
  onEvent?(event: AuditEvent): void;
}

async function syncWithoutController(runtime: Runtime, source: Source, { lost, onEvent }: OwnLock): Promise<void> {
  const { syncSource } = await import('./sync.ts');
  const leader: Leader = { lost, exclusively: async (work) => work(await readCache(runtime)) };
  await syncSource(runtime, source, { leader, onEvent });
}

/** Reads each Source once, those that others apply included. The caller holds the lock, and runs no controller yet. */
export async function syncEachOnce(runtime: Runtime, lock: OwnLock): Promise<void> {
  const read = new Set<string>();
  for (;;) {
    const source = (await runtime.store.list(sourceType)).find(({ metadata }) => !read.has(metadata.name));
    if (!source) return;
    read.add(source.metadata.name);
    await syncWithoutController(runtime, source, lock);
  }
}
