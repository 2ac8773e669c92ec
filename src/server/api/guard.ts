import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from '../../model/access/roles.ts';
import { requireRole } from '../../operations/runtime/access.ts';
import type { Authenticator } from '../identity/authenticator.ts';
import { clientAddressOf } from '../replicas/forwarding.ts';
import { HttpError } from './errors.ts';
import { defaultRates } from './limits.ts';
import { refuseCrossSite } from './origin.ts';
import type { ApiRoute } from './routes/route.ts';

export interface GuardOptions {
  readonly authenticators: readonly Authenticator[];
  /** The DNS names under which the server is reached. */
  readonly hosts: readonly string[];
  readonly rates?: typeof defaultRates;
}

export interface RequestGuard {
  /** Throws unless the request is allowed. It runs before the body is read, so a stranger's body never is. */
  admit(route: ApiRoute, request: FastifyRequest, reply: FastifyReply): Promise<void>;
  /** Returns the caller of an admitted request, or undefined on a route that anyone may call. */
  callerOf(request: FastifyRequest): Caller | undefined;
  /** Checks the request's credential again. */
  identify(request: FastifyRequest): Promise<Caller>;
}

export async function buildGuard(api: FastifyInstance, options: GuardOptions): Promise<RequestGuard> {
  const { authenticators, hosts, rates = defaultRates } = options;
  const callers = new WeakMap<FastifyRequest, Caller>();
  await api.register(rateLimit, { global: false, timeWindow: 60_000 });

  const limiter = (max: number, what: string, keyGenerator: (request: FastifyRequest) => string) => {
    const count = api.createRateLimit({ max, keyGenerator });
    return async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
      const verdict = await count(request);
      if (verdict.isAllowed || !verdict.isExceeded) return;
      reply.header('retry-after', verdict.ttlInSeconds);
      throw new HttpError('TooManyRequests', `more than ${max} ${what} in a minute; wait ${verdict.ttlInSeconds}s`);
    };
  };
  const actorOf = (request: FastifyRequest): string => callers.get(request)?.actor ?? '';
  const countAddress = limiter(rates.perAddress, 'requests from one address', clientAddressOf);
  const countCaller = limiter(rates.perCaller, 'requests of one caller', actorOf);
  const countCostly = limiter(rates.costlyPerCaller, 'requests that contact clusters', actorOf);

  async function identify({ headers }: FastifyRequest): Promise<Caller> {
    const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (!token) throw new HttpError('Unauthenticated', 'a credential is needed, as Authorization: Bearer TOKEN');
    const caller = await authenticators.find((each) => each.recognizes(token))?.identify(token);
    if (!caller) throw new HttpError('Unauthenticated', 'the token is not valid, has expired or has been revoked');
    return caller;
  }

  return {
    identify,
    callerOf: (request) => callers.get(request),
    async admit({ role, costly }, request, reply) {
      refuseCrossSite(request.headers, hosts);
      await countAddress(request, reply);
      if (role === 'anyone') return;
      const caller = await identify(request);
      callers.set(request, caller);
      await countCaller(request, reply);
      requireRole({ actor: caller.actor, grant: caller }, role);
      if (costly) await countCostly(request, reply);
    },
  };
}
