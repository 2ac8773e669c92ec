import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import type { Role } from '../../../model/access/roles.ts';
import type { Runtime } from '../../../operations/runtime/runtime.ts';
import type { Identity } from '../../identity/index.ts';
import type { ChangeFeed } from '../events.ts';
import type { RequestRunner } from '../request-process.ts';

/** The caller's runtime, with what only a server knows. Its signal aborts when the caller leaves. */
export interface RequestContext extends Runtime {
  readonly identity: Identity;
  readonly feed: ChangeFeed;
  readonly runCostly: RequestRunner;
  /** The request's body, if its route has `takesRawBody`. */
  readonly rawBody: Uint8Array;
  readonly request: IncomingMessage;
  openApi(): Record<string, unknown>;
}

interface RouteContract<Params, Query, Body, Response> {
  readonly summary: string;
  /** The least role that may call the route. */
  readonly role: Role | 'anyone';
  readonly params?: z.ZodType<Params>;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  /** The schema of the response, or of each event of a stream. */
  readonly response: z.ZodType<Response>;
  /** A costly route contacts clusters or runs helm, and has a lower rate limit. */
  readonly costly?: boolean;
  readonly bodyLimit?: number;
  /**
   * Such a route has another process parse and validate its body. As objects, a large body can take twenty times its
   * size, which would come out of the controller's memory.
   */
  readonly takesRawBody?: boolean;
  /** Such a route takes a body of any type, and reads it from the context's `request`. */
  readonly readsBodyItself?: boolean;
}

type Handle<Params, Query, Body, Result> = {
  handle(context: RequestContext, input: { params: Params; query: Query; body: Body }): Result;
};

export type ApiRoute<Params = unknown, Query = unknown, Body = unknown, Response = unknown> = RouteContract<
  Params,
  Query,
  Body,
  Response
> &
  Handle<Params, Query, Body, Promise<NoInfer<Response>> | AsyncIterable<NoInfer<Response>>> & {
    /** Whether the route answers with server-sent events. */
    readonly stream?: boolean;
  };

/** Returns its argument. It exists only so that TypeScript infers the types of the route. */
export const route = <Response, Params = undefined, Query = undefined, Body = undefined>(
  definition: ApiRoute<Params, Query, Body, Response>,
): ApiRoute<Params, Query, Body, Response> => definition;

/** Routes by method and path, such as `GET /clusters/:cluster`. */
export type RouteTable = Record<`${'GET' | 'POST' | 'PATCH'} /${string}`, ApiRoute>;

export const clusterParams = z.object({ cluster: z.string() });
export const changeParams = z.object({ kind: z.string().describe('Such as addon.'), name: z.string() });
export const changeOf = ({ kind, name }: z.infer<typeof changeParams>): string => `${kind}/${name}`;
