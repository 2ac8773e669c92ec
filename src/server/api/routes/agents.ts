import { z } from 'zod';
import {
  agentReport,
  agentTokenReport,
  createAgentToken,
  revokeAgent,
  rotateAgentKey,
} from '../../../operations/agents/agents.ts';
import { clusterParams, type RouteTable, route } from './route.ts';

const body = z.strictObject({ reason: z.string().max(1000).optional().describe('Why, for the audit log.') });

const keyRoute = (summary: string, operation: typeof revokeAgent) =>
  route({
    summary,
    role: 'operator',
    params: clusterParams,
    body,
    response: agentReport,
    handle: (runtime, input) => operation(runtime, { ...input.params, ...input.body }),
  });

export const agentRoutes = {
  'POST /clusters/:cluster/agent/token': route({
    summary: "Create the single-use token with which a cluster's agent enrols",
    role: 'operator',
    params: clusterParams,
    body: body.extend({ lifetime: z.string().optional().describe('How long the token is valid. Default 1h.') }),
    response: agentTokenReport,
    handle: (runtime, input) => createAgentToken(runtime, { ...input.params, ...input.body }),
  }),
  'POST /clusters/:cluster/agent/rotate': keyRoute("Have a cluster's agent replace its key", rotateAgentKey),
  'POST /clusters/:cluster/agent/revoke': keyRoute("Revoke the key and the token of a cluster's agent", revokeAgent),
} satisfies RouteTable;
