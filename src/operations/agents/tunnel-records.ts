// The writes of a replica that holds tunnels. Each is a compare-and-swap on the Cluster, so two replicas cannot both
// accept a token, and none can undo a revocation.
import { EventRecorder } from '../../controller/runtime/event-recorder.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { admit, type Refusal } from './admission.ts';
import { storeAgent } from './agents.ts';

type Context = Pick<Runtime, 'store' | 'clock'>;

/** Names one tunnel of one cluster. */
export interface TunnelRef {
  readonly cluster: string;
  readonly id: string;
}

const record = ({ store, clock }: Context, cluster: string, action: string, reason: string): Promise<void> =>
  new EventRecorder(store.audit, clock, `agent:${cluster}`).record({ action, object: `cluster/${cluster}`, reason });

/** Admits an agent and lists its tunnel in the Cluster's status, or returns why not. */
export async function recordTunnel(
  context: Context,
  arrival: Parameters<typeof admit>[1],
): Promise<Refusal | undefined> {
  const { applicant, tunnel } = arrival;
  const name = applicant.proof.cluster;
  const admission = await retryOnConflict(async () => {
    const cluster = await context.store.get(clusterType, name);
    const decided = admit(cluster, arrival);
    if (cluster && 'agent' in decided) await storeAgent(context.store, cluster, decided.agent);
    return decided;
  });
  if ('refusal' in admission) return admission;
  const reason = `From ${tunnel.hostname}, in the cluster whose kube-system has the UID ${applicant.identity}.`;
  if (admission.enrols) await record(context, name, 'AgentEnrolled', reason);
  return undefined;
}

/** Takes a tunnel off the Cluster's list, if it is still there. */
export function forgetTunnel({ store, clock }: Context, { cluster: name, id }: TunnelRef): Promise<void> {
  return retryOnConflict(async () => {
    const cluster = await store.get(clusterType, name);
    const agent = cluster?.status?.agent;
    if (!cluster || !agent?.tunnels?.some((each) => each.id === id)) return;
    const tunnels = agent.tunnels.filter((each) => each.id !== id);
    const left = tunnels.length > 0 ? { tunnels } : { tunnels: undefined, disconnected: toTimestamp(clock.now()) };
    await storeAgent(store, cluster, { ...agent, ...left });
  });
}

/**
 * Stores the key that an agent has made for the rotation `requested`, unless that is done already. Only the tunnel that
 * brought the key stays listed, since whoever holds another has shown only the old key.
 */
export async function recordRotation(
  context: Context,
  { cluster: name, id }: TunnelRef,
  { requested, publicKey }: { requested: string; publicKey: string },
): Promise<void> {
  const { store, clock } = context;
  const isRotated = await retryOnConflict(async () => {
    const cluster = await store.get(clusterType, name);
    const { rotationRequested, key, tunnels: all = [], ...rest } = cluster?.status?.agent ?? {};
    const tunnels = all.filter((each) => each.id === id);
    if (!cluster || !key || rotationRequested !== requested || tunnels.length === 0) return false;
    await storeAgent(store, cluster, { ...rest, key: { ...key, publicKey, since: toTimestamp(clock.now()) }, tunnels });
    return true;
  });
  if (isRotated) await record(context, name, 'AgentKeyRotated', `As requested at ${requested}.`);
}
