import { z } from 'zod';
import { hashOfToken, newToken } from '../../agent/protocol.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import type { AgentStatus } from '../../model/resources/agent.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { timestamp, toTimestamp } from '../../model/resources/resource.ts';
import { durationArgument, parseDuration } from '../../model/values/duration.ts';
import type { Store } from '../../store/contract.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { requireRole } from '../runtime/access.ts';
import { requireStored } from '../runtime/lookup.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';

const defaultLifetime = '1h';
const longestLifetime = '90d';

export interface AgentRequest {
  readonly cluster: string;
  readonly reason?: string;
}

export const agentTokenReport = z.object({ cluster: z.string(), token: z.string(), expires: timestamp });
export const agentReport = z.object({ cluster: z.string(), message: z.string() });
type AgentReport = z.infer<typeof agentReport>;

/** Writes what Sluice knows of an agent. Throws Conflict if the Cluster has changed since it was read. */
export const storeAgent = (store: Store, cluster: Cluster, agent: AgentStatus): Promise<Cluster> =>
  // Without an observedGeneration, Flux would take a Cluster that no controller has seen for ready.
  store.updateStatus(cluster, { observedGeneration: 0, ...cluster.status, agent });

async function editAgent(runtime: Runtime, name: string, edit: (cluster: Cluster) => AgentStatus): Promise<void> {
  await retryOnConflict(async () => {
    const cluster = await requireStored(runtime, clusterType, name);
    await storeAgent(runtime.store, cluster, edit(cluster));
  });
}

/** Creates the token with which a cluster's agent enrols once. It replaces a token that has not been used. */
export async function createAgentToken(
  runtime: Runtime,
  { cluster, reason, lifetime = defaultLifetime }: AgentRequest & { lifetime?: string },
): Promise<z.infer<typeof agentTokenReport>> {
  requireRole(runtime, 'operator');
  const lifetimeMs = durationArgument('--lifetime', lifetime) ?? 0;
  if (lifetimeMs === 0 || lifetimeMs > parseDuration(longestLifetime))
    throw new InvalidInput(`--lifetime must be longer than zero, and at most ${longestLifetime}`);
  const [token, expires] = [newToken(cluster), toTimestamp(runtime.clock.now() + lifetimeMs)];
  await editAgent(runtime, cluster, ({ spec, status }) => {
    if (spec.connection.agent) return { ...status?.agent, token: { hash: hashOfToken(token), expires } };
    throw new Refused(`cluster ${cluster} is not reached through an agent; first give it connection: {agent: true}`);
  });
  const note = [`It expires at ${expires}.`, reason].filter(Boolean).join(' ');
  await recorderOf(runtime).record({ action: 'AgentTokenCreated', object: `cluster/${cluster}`, reason: note });
  return { cluster, token, expires };
}

/** Has an agent replace its key. The old key works until it has, so an agent that is away is not locked out. */
export async function rotateAgentKey(runtime: Runtime, { cluster, reason }: AgentRequest): Promise<AgentReport> {
  requireRole(runtime, 'operator');
  await editAgent(runtime, cluster, ({ status }) => {
    if (!status?.agent?.key)
      throw new Refused(`no agent has enrolled for cluster ${cluster}, so there is no key to rotate`);
    return { ...status.agent, rotationRequested: toTimestamp(runtime.clock.now()) };
  });
  await recorderOf(runtime).record({ action: 'AgentKeyRotationRequested', object: `cluster/${cluster}`, reason });
  return { cluster, message: 'The agent replaces its key now, or when it next connects.' };
}

/** Forgets an agent's key and token. Every replica closes the agent's tunnels as soon as it sees that. */
export async function revokeAgent(runtime: Runtime, { cluster, reason }: AgentRequest): Promise<AgentReport> {
  requireRole(runtime, 'operator');
  await editAgent(runtime, cluster, ({ status }) => {
    if (status?.agent?.key || status?.agent?.token) return { revoked: toTimestamp(runtime.clock.now()) };
    throw new Refused(`cluster ${cluster} has no agent key or token to revoke`);
  });
  await recorderOf(runtime).record({ action: 'AgentRevoked', object: `cluster/${cluster}`, reason });
  return { cluster, message: 'The agent is revoked. What runs in the cluster stays as it is.' };
}
