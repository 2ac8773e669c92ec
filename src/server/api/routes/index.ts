import { z } from 'zod';
import { caller } from '../../../model/access/roles.ts';
import { packageVersion } from '../../../system/process/package.ts';
import { feedEvent } from '../events.ts';
import { agentRoutes } from './agents.ts';
import { readingRoutes } from './reading.ts';
import { type RouteTable, route } from './route.ts';
import { signInRoutes } from './sign-in.ts';
import { sourceRoutes } from './sources.ts';
import { writingRoutes } from './writing.ts';

/** This table is the whole API. The server, its OpenAPI document and the types of the client all come from it. */
export const routes = {
  ...signInRoutes,
  'GET /me': route({
    summary: 'Who the caller is, and what it may do',
    role: 'viewer',
    response: caller,
    handle: async ({ actor, grant }) => caller.parse({ actor, ...grant }),
  }),
  'GET /server': route({
    summary: 'The version of the server, and which process runs the controller',
    role: 'viewer',
    response: z.object({ version: z.string(), driver: z.string().optional().describe('Absent while nothing drives.') }),
    handle: async ({ store }) => ({ version: packageVersion, driver: await store.lockHolder() }),
  }),
  'GET /openapi.json': route({
    summary: 'This API, in OpenAPI 3.1',
    role: 'viewer',
    response: z.record(z.string(), z.unknown()),
    handle: async (context) => context.openApi(),
  }),
  'GET /events': route({
    summary: 'What has changed, as server-sent events',
    role: 'viewer',
    stream: true,
    response: feedEvent,
    handle: (context) => context.feed.follow(context),
  }),
  ...readingRoutes,
  ...writingRoutes,
  ...agentRoutes,
  ...sourceRoutes,
} satisfies RouteTable;

export type Routes = typeof routes;
