import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { LiveStore } from '../../../src/operations/runtime/live-store.ts';
import { serveMetrics } from '../../../src/server/metrics.ts';
import { buildServer } from '../../../src/server/server.ts';

/** Serves /metrics in this process for one test, and returns the server's address. */
export async function metricsOn(runtime, isDriving = () => false) {
  const stopping = new AbortController();
  const server = buildServer(pino({ level: 'error' }), () => ({ role: 'standby', ready: true }));
  onTestFinished(() => {
    stopping.abort();
    return server.close();
  });
  const store = new LiveStore(runtime);
  await store.follow(stopping.signal);
  serveMetrics(server, { ...runtime, store, live: { cache: () => store.indexedCache() } }, isDriving);
  return server.listen({ host: '127.0.0.1', port: 0 });
}
