import { Readable } from 'node:stream';
import swagger from '@fastify/swagger';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest, FastifySchema } from 'fastify';
import { jsonSchemaTransform, jsonSchemaTransformObject, serializerCompiler } from 'fastify-type-provider-zod';
import type { z } from 'zod';
import { NotFound } from '../../model/reporting/errors.ts';
import { refuseSwitches } from '../../operations/runtime/access.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import { KubernetesStore } from '../../store/kubernetes/store.ts';
import { packageVersion } from '../../system/process/package.ts';
import { type Identity, identityOf } from '../identity/index.ts';
import type { OidcSettings } from '../identity/oidc/settings.ts';
import { apiPrefix } from './client.ts';
import { failure, failureOf, HttpError, statusOfCode } from './errors.ts';
import { heartbeatMs } from './events.ts';
import { buildGuard, type GuardOptions } from './guard.ts';
import { limits } from './limits.ts';
import type { LiveState } from './live-state.ts';
import type { RequestRunner } from './request-process.ts';
import { routes } from './routes/index.ts';
import type { ApiRoute, RequestContext } from './routes/route.ts';
import { validatorOf } from './validation.ts';

export interface ApiOptions extends Omit<GuardOptions, 'authenticators'> {
  readonly oidc?: OidcSettings;
  readonly runCostly: RequestRunner;
  readonly state: LiveState;
  /** May have another replica answer a request, before anything else is done about it. */
  forward?(request: FastifyRequest, reply: FastifyReply): Promise<void>;
}

/** Adds the API to a server. It answers from `state`. */
export function serveApi(server: FastifyInstance, runtime: Runtime, options: ApiOptions): void {
  const hub = runtime.store instanceof KubernetesStore ? runtime.store.client : undefined;
  const identity = identityOf(runtime, { hub, oidc: options.oidc, warn: (message) => server.log.warn(message) });
  server.register((api) => addRoutes(api, identity, options), { prefix: apiPrefix });
}

async function addRoutes(api: FastifyInstance, identity: Identity, options: ApiOptions): Promise<void> {
  const { state, runCostly, forward } = options;
  await api.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Sluice', version: packageVersion },
      components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
    },
    transform: jsonSchemaTransform,
    transformObject: jsonSchemaTransformObject,
  });
  const guard = await buildGuard(api, { ...options, authenticators: identity.authenticators });
  if (forward) api.addHook('onRequest', forward);
  api.removeContentTypeParser('text/plain');
  api.setValidatorCompiler<z.ZodType>(({ schema }) => validatorOf(schema));
  api.setSerializerCompiler(serializerCompiler);
  api.setErrorHandler(answerFailure);
  api.setNotFoundHandler(({ method }) => {
    throw new NotFound(`there is no such route for ${method}; ${apiPrefix}/openapi.json lists them`);
  });
  api.addHook('onRequest', async (_, reply) => {
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
  });

  const contextOf = async (route: ApiRoute, request: FastifyRequest, reply: FastifyReply): Promise<RequestContext> => {
    const shared = await state.get();
    const { actor, ...grant } = guard.callerOf(request) ?? { actor: 'anonymous', role: 'viewer', fleets: [] };
    return {
      ...shared,
      identity,
      runCostly,
      actor,
      grant,
      signal: requestSignalOf(reply, route.stream ? shared.dropped : shared.signal),
      rawBody: Buffer.isBuffer(request.body) ? request.body : Buffer.from('{}'),
      request: request.raw,
      openApi: () => ({ ...api.swagger() }),
    };
  };
  const addRoute = (scope: FastifyInstance, key: string, route: ApiRoute): void => {
    const [method = '', url = ''] = key.split(' ');
    scope.route({
      method,
      url,
      schema: schemaOf(route),
      bodyLimit: route.bodyLimit ?? limits.bodyBytes,
      exposeHeadRoute: false,
      onRequest: (request, reply) => guard.admit(route, request, reply),
      async preValidation(request) {
        refuseSwitches({ actor: '', grant: guard.callerOf(request) }, [
          request.query,
          !route.takesRawBody && request.body,
        ]);
        request.body ??= route.body && {};
      },
      async handler(request, reply) {
        const context = await contextOf(route, request, reply);
        const answer = route.handle(context, request);
        if (answer instanceof Promise) return answer;
        const events = asServerSent(answer, context, () => guard.identify(request));
        return reply
          .type('text/event-stream')
          .header('x-accel-buffering', 'no')
          .send(Readable.from(events, { objectMode: false }));
      },
    });
  };
  for (const [key, route] of Object.entries<ApiRoute>(routes)) {
    if (route.takesRawBody) api.register(async (scope) => addRoute(withRawBodies(scope), key, route));
    else if (route.readsBodyItself) api.register(async (scope) => addRoute(withUnreadBodies(scope), key, route));
    else addRoute(api, key, route);
  }
}

/** Makes the routes of a scope leave their bodies unparsed, and pass them on as `rawBody`. */
function withRawBodies(scope: FastifyInstance): FastifyInstance {
  scope.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_: unknown, bytes: Buffer) => bytes);
  return scope.setValidatorCompiler<z.ZodType>(({ schema, httpPart }) =>
    httpPart === 'body' ? () => true : validatorOf(schema),
  );
}

function withUnreadBodies(scope: FastifyInstance): FastifyInstance {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', async () => undefined);
  return scope;
}

function schemaOf({ summary, role, params, query, body, response, stream }: ApiRoute): FastifySchema {
  return {
    summary,
    description: role === 'anyone' ? 'Needs no credential.' : `Needs the role ${role}.`,
    security: role === 'anyone' ? [] : [{ bearer: [] }],
    ...(params && { params }),
    ...(query && { querystring: query }),
    ...(body && { body }),
    response: { 200: stream ? { content: { 'text/event-stream': { schema: response } } } : response, default: failure },
  };
}

function answerFailure(error: FastifyError, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const answer = failureOf(error, request.routeOptions.bodyLimit);
  if (answer.code === 'Internal' && !reply.raw.destroyed) request.log.error({ err: error }, 'a request failed');
  if (answer.code === 'Unauthenticated') reply.header('www-authenticate', 'Bearer');
  return reply.code(statusOfCode[answer.code]).type('application/json').send(JSON.stringify(answer));
}

/** Returns a signal that aborts when the caller has left or been answered, or when the server stops. */
function requestSignalOf({ raw }: FastifyReply, stopping: AbortSignal): AbortSignal {
  const ended = new AbortController();
  const end = (): void => {
    stopping.removeEventListener('abort', end);
    ended.abort(new HttpError('Unavailable', 'the server is shutting down'));
  };
  stopping.addEventListener('abort', end);
  raw.once('close', end);
  if (stopping.aborted || raw.destroyed) end();
  return ended.signal;
}

/**
 * Formats server-sent events. A stream must not outlive its credential, so the credential is checked at each heartbeat.
 */
async function* asServerSent(events: AsyncIterable<unknown>, { clock }: Runtime, identify: () => Promise<unknown>) {
  let identifiedAt = clock.now();
  for await (const event of events) {
    if (clock.now() - identifiedAt >= heartbeatMs) {
      if (!(await identify().catch(() => undefined))) return;
      identifiedAt = clock.now();
    }
    yield `data: ${JSON.stringify(event)}\n\n`;
  }
}
