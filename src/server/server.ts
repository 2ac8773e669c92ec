import { type FastifyBaseLogger, type FastifyInstance, fastify } from 'fastify';
import type { ReplicaRole } from '../operations/run/serve.ts';
import type { KeyPair } from './tls/refresh.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface Readiness {
  readonly role: ReplicaRole;
  /** It has started, and is not shutting down. A standby is ready too, since it answers requests. */
  readonly ready: boolean;
}

/** The HTTP side of `sluice serve`. Neither probe asks the store, whose outage no restart would mend. */
export function buildServer(log: FastifyBaseLogger, readiness: () => Readiness, tls?: KeyPair): FastifyInstance {
  const server = fastify({
    https: tls ?? null,
    loggerInstance: log.child({}, { level: 'warn' }),
    requestTimeout: 60_000,
    // A reader of events that has stopped reading must not hold up a shutdown.
    forceCloseConnections: true,
  });
  server.get('/healthz', async () => ({ status: 'ok' }));
  server.get('/readyz', async (_, reply) => reply.code(readiness().ready ? 200 : 503).send(readiness()));
  return server;
}
