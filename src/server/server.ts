import { type FastifyBaseLogger, type FastifyInstance, fastify } from 'fastify';
import type { Role } from '../operations/run/serve.ts';
import type { KeyPair } from './tls/refresh.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface DeliveryFacts {
  readonly role: Role;
  /** It has started, and is not shutting down. A standby is ready too, since it answers requests. */
  readonly ready: boolean;
}

/** The HTTP side of `sluice serve`. Neither probe asks the store, whose outage no restart would mend. */
export function buildServer(log: FastifyBaseLogger, facts: () => DeliveryFacts, tls?: KeyPair): FastifyInstance {
  const server = fastify({
    https: tls ?? null,
    loggerInstance: log.child({}, { level: 'warn' }),
    requestTimeout: 60_000,
    // A reader of events that has stopped reading must not hold up a shutdown.
    forceCloseConnections: true,
  });
  server.get('/healthz', async () => ({ status: 'ok' }));
  server.get('/readyz', async (_, reply) => reply.code(facts().ready ? 200 : 503).send(facts()));
  return server;
}
