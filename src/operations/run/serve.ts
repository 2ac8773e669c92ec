import { once } from 'node:events';
import { LockHeld } from '../../store/contract.ts';
import { backoff } from '../../system/time/clock.ts';
import { delay } from '../../system/time/delay.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type DriveRequest, drive } from './drive.ts';

export type ReplicaRole = 'leader' | 'standby';

export interface ServeRequest extends Omit<DriveRequest, 'prepare' | 'readsSources'> {
  /** This is called whenever the role may have changed. */
  onRole(role: ReplicaRole): void;
}

/**
 * A standby tries for the lock this often. It times the leader's lease from its first try, so this adds to a failover.
 */
const standbyMs = 500;

/** Flux, Argo CD and kubectl store the objects of a commit one by one, within seconds. */
const settleMs = 30_000;

/** Drives whenever no other process does, and stands by otherwise, until the runtime's signal aborts. */
export async function serve(runtime: Runtime, request: ServeRequest): Promise<void> {
  const { clock, signal } = runtime;
  let failures = 0;
  while (!signal.aborted) {
    try {
      await drive(runtime, { settleMs, readsSources: 'AtIntervals', ...request }, async (_, ending) => {
        failures = 0;
        if (ending.aborted) return;
        request.onRole('leader');
        await once(ending, 'abort');
      });
    } catch (error) {
      if (signal.aborted) return;
      failures = error instanceof LockHeld ? 0 : failures + 1;
      if (failures > 0) request.onError('controller', error);
      request.onRole('standby');
      await delay(clock, failures > 0 ? backoff(failures) : standbyMs, signal);
    }
  }
}
