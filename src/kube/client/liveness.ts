import { setTimeout as sleep } from 'node:timers/promises';
import { withDeadline } from '../../system/time/deadline.ts';
import type { Transport } from './transport.ts';

export interface Heartbeat {
  /** The pause before each request for the version. */
  readonly intervalMs: number;
  readonly timeoutMs: number;
  /** The time for which the server may fail to answer before it counts as gone. */
  readonly graceMs: number;
}

export const defaultHeartbeat: Heartbeat = { intervalMs: 5000, timeoutMs: 10_000, graceMs: 20_000 };

/**
 * Asks an API server for its version at intervals, to tell a slow server from one that is gone. Calls `onGone` at most
 * once. Returns a function that stops the requests.
 */
export function watchLiveness(
  transport: Transport,
  heartbeat: Heartbeat,
  onGone: (cause: unknown) => void,
): () => void {
  const stopped = new AbortController();
  const query = async (signal: AbortSignal): Promise<void> => {
    const { statusCode, body } = await transport.send({ method: 'GET', path: '/version', expects429: true, signal });
    await body.dump();
    if (statusCode >= 502) throw new Error(`status ${statusCode}`);
  };
  const watch = async (): Promise<void> => {
    let silentSince: number | undefined;
    for (;;) {
      await sleep(heartbeat.intervalMs, undefined, { signal: stopped.signal });
      const askedAt = performance.now();
      try {
        await withDeadline(heartbeat.timeoutMs, stopped.signal, query);
        silentSince = undefined;
      } catch (error) {
        if (silentSince !== undefined && performance.now() - silentSince >= heartbeat.graceMs) throw error;
        silentSince ??= askedAt;
      }
    }
  };
  watch().catch((error) => stopped.signal.aborted || onGone(error));
  return () => stopped.abort();
}
