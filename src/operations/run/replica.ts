import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { Replica, type ReplicaOptions } from '../../worker/replica.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { openWorker } from './worker.ts';

/** A replica is named after its pod or machine. The suffix tells it from every earlier replica there. */
function newName(): string {
  const host = (hostname().toLowerCase().split('.')[0] ?? '').replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
  return [host, randomBytes(4).toString('hex')].filter(Boolean).join('-');
}

/** Returns a replica whose workers reach real clusters. */
export const openReplica = (
  runtime: Runtime,
  { parallel, ...options }: Omit<ReplicaOptions, 'newName' | 'openWorker' | 'signal'> & { parallel: number },
): Replica =>
  new Replica({
    ...options,
    newName,
    openWorker: (name, lock) => openWorker(runtime, { name, parallel, lock }),
    signal: runtime.signal,
  });
