import { type FastifyBaseLogger, type FastifyInstance, fastify } from 'fastify';
import type { ReplicaRole } from '../operations/run/serve.ts';
import type { KeyPair } from './tls/refresh.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface ReplicaState {
  readonly role: ReplicaRole;
  /** True once the replica has started and until it shuts down. A standby is ready too, since it takes requests. */
  readonly ready: boolean;
}

/**
 * Builds the HTTP server of `sluice serve`. Neither probe asks the store, since a restart would not mend its outage.
 */
export function buildServer(log: FastifyBaseLogger, readiness: () => ReplicaState, tls?: KeyPair): FastifyInstance {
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
