import { hostname } from 'node:os';
import { Refused } from '../../model/reporting/errors.ts';
import { pauseType } from '../../model/resources/pause.ts';
import type { HeldLock } from '../../store/contract.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** The name of the Pause that exists while a restore is incomplete. */
export const restoringName = 'restoring';

export const takeLock = ({ store, actor, signal }: Runtime, address?: string): Promise<HeldLock> =>
  store.lock(`process ${process.pid} of ${actor} on ${hostname()}`, { signal, address });

export async function refuseHalfRestored({ store }: Runtime): Promise<void> {
  if (!(await store.get(pauseType, restoringName))) return;
  throw new Refused('this state is only partly restored; run sluice restore again, with the same file');
}
