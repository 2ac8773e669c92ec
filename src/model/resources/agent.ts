import { z } from 'zod';
import { timestamp } from './resource.ts';

/** A Cluster lists at most this many tunnels. The oldest is closed to make room for a new one. */
export const maxTunnels = 6;

const replica = z.object({
  host: z.string(),
  port: z.int(),
  pod: z.object({ namespace: z.string(), name: z.string() }).optional(),
});
/** Where a replica of `sluice serve` lets other processes of Sluice use its tunnels. */
export type ReplicaAddress = z.infer<typeof replica>;

const tunnel = z.object({
  id: z.string(),
  process: z.string().describe("Identifies the agent's process, whose next tunnel replaces this one."),
  hostname: z.string().describe("The name of the agent's pod or machine."),
  version: z.string().describe('The version of Sluice that the agent runs.'),
  since: timestamp,
  replica: replica.describe('The replica of sluice serve that holds the tunnel.'),
});
export type TunnelRecord = z.infer<typeof tunnel>;

/**
 * All that Sluice knows of a cluster's agent. None of it is secret, so a backup without Secrets has it too. As a part
 * of the Cluster's status it is deleted with the Cluster, and a later Cluster of that name does not trust the old key.
 */
export const agentStatus = z.object({
  token: z
    .object({ hash: z.string(), expires: timestamp })
    .optional()
    .describe('The enrolment token that has not been used yet.'),
  key: z
    .object({
      publicKey: z.string(),
      identity: z.string().describe('The UID of kube-system in the cluster for which the key is accepted.'),
      since: timestamp,
    })
    .optional()
    .describe("The agent's Ed25519 key."),
  rotationRequested: timestamp.optional().describe('The agent has yet to replace its key.'),
  revoked: timestamp.optional(),
  tunnels: z.array(tunnel).optional().describe('Newest first. A tunnel stays listed if its replica stops.'),
  disconnected: timestamp.optional().describe('When the last tunnel was closed.'),
});
export type AgentStatus = z.infer<typeof agentStatus>;

/** The Secret with the key by which the processes of Sluice recognize each other. `sluice serve` creates it. */
export const peerKeyRef = { name: 'sluice-peer-key', key: 'key' } as const;

/** Says why an agent cannot be reached, and what to do. It continues "cannot reach the agent of CLUSTER: ". */
export function explainAbsence(cluster: string, agent: AgentStatus = {}): string {
  const enrol = `run "sluice agent token ${cluster}", and give that token to the agent`;
  if (!agent.key && agent.token)
    return `it has not enrolled with its token, which is valid until ${agent.token.expires}; check the agent's log, or ${enrol}`;
  if (!agent.key)
    return `${agent.revoked ? `its key was revoked at ${agent.revoked}` : 'it has not enrolled'}; ${enrol}`;
  const since = agent.disconnected ? `it has not been connected since ${agent.disconnected}` : 'it is not connected';
  return `${since}; check that sluice serve and the agent are running, and that the cluster can reach Sluice`;
}
