import { type Hello, hashOfToken, type Proof, type Verdict } from '../../agent/protocol.ts';
import { type AgentStatus, maxTunnels, type TunnelRecord } from '../../model/resources/agent.ts';
import type { Cluster } from '../../model/resources/cluster.ts';

export type Refusal = Extract<Verdict, { refusal: string }>;

/** An agent that has proved that it holds the key of `proof`. */
export interface Applicant extends Pick<Hello, 'identity' | 'token'> {
  readonly proof: Proof;
}

/** A stranger gets the same answer whether or not the Cluster exists. */
export function refusalOfStranger({ token }: Pick<Hello, 'token'>): Refusal {
  if (token === undefined) return { refusal: 'its key has been revoked or is not known', needsToken: true };
  return { refusal: 'its token has been used, replaced or revoked; get a new one with "sluice agent token"' };
}

/** Returns whether the applicant has the Cluster's key or token. */
export function isKnownTo({ key, token }: AgentStatus = {}, applicant: Applicant): boolean {
  if (key?.publicKey === applicant.proof.publicKey) return true;
  return applicant.token !== undefined && token?.hash === hashOfToken(applicant.token);
}

interface Arrival {
  readonly applicant: Applicant;
  readonly tunnel: TunnelRecord;
  /** Returns whether a Cluster other than this one leads to the cluster with that kube-system UID. */
  isTaken(identity: string): boolean;
}

/**
 * Decides whether an agent may open a tunnel for a Cluster. If it may, returns what to store: the new tunnel and, if
 * the agent has just enrolled, its key in place of the token.
 */
export function admit(
  cluster: Cluster | undefined,
  arrival: Arrival,
): Refusal | { agent: AgentStatus; enrols: boolean } {
  const { applicant, tunnel } = arrival;
  const { identity, proof } = applicant;
  const agent = cluster?.status?.agent;
  if (!cluster || !agent || !isKnownTo(agent, applicant)) return refusalOfStranger(applicant);
  const { name } = cluster.metadata;
  if (!cluster.spec.connection.agent) return { refusal: `Cluster ${name} does not have connection: {agent: true}` };
  if (agent.key && agent.key.identity !== identity)
    return {
      refusal: `${name} has enrolled in another cluster than this one; if that cluster was rebuilt, run "sluice agent revoke ${name}" and get a new token`,
    };
  // An agent whose enrolment was stored but not answered comes back this way too.
  if (agent.key?.publicKey === proof.publicKey) {
    const others = agent.tunnels?.filter((each) => each.process !== tunnel.process) ?? [];
    const tunnels = [tunnel, ...others].slice(0, maxTunnels);
    return { agent: { ...agent, tunnels, disconnected: undefined }, enrols: false };
  }
  if (!(Date.parse(tunnel.since) < Date.parse(agent.token?.expires ?? '')))
    return { refusal: `its token has expired; get a new one with "sluice agent token ${name}"` };
  if (arrival.isTaken(identity))
    return { refusal: `the token is for ${name}, and this cluster is registered under another name` };
  const key = { publicKey: proof.publicKey, identity, since: tunnel.since };
  return { agent: { key, tunnels: [tunnel] }, enrols: true };
}
