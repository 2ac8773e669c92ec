import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { LiveState } from '../../../src/server/api/live-state.ts';
import { serveMetrics } from '../../../src/server/metrics.ts';
import { buildServer } from '../../../src/server/server.ts';

/** Serves /metrics in this process for one test, and returns the server's address. */
export async function metricsOn(runtime, isDriving = () => false, owned = () => 1) {
  const stopping = new AbortController();
  const server = buildServer(pino({ level: 'error' }), () => ({ role: 'standby', ready: true }));
  onTestFinished(() => {
    stopping.abort();
    return server.close();
  });
  const state = new LiveState({ ...runtime, signal: stopping.signal });
  await state.get();
  serveMetrics(server, async () => ({ ...(await state.metrics()), isLeader: isDriving(), owned: owned() }));
  return server.listen({ host: '127.0.0.1', port: 0 });
}
