import type { Cache } from '../../engine/cache/cache.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';

export interface ConnectionOptions {
  readonly cache: Cache;
  readonly signal: AbortSignal;
  /** See `Connections.renewCredential`. Without it, every edit of a kubeconfig has its cluster probed anew. */
  readonly renewCredential?: (cluster: FleetMember, signal: AbortSignal) => Promise<string | undefined>;
  /** Closes all that is kept open toward a cluster. */
  readonly release?: (cluster: string) => Promise<void>;
  /** Returns whether a Delivery of the cluster is being reconciled. */
  isInUse(cluster: string): boolean;
  markUnconfirmed(cluster: string): void;
}

/**
 * Brings the connection to a cluster up to date, after its kubeconfig's Secret was written or its Cluster was deleted.
 */
export async function reconcileConnection(name: string, options: ConnectionOptions): Promise<undefined> {
  const { cache, signal, renewCredential, release, isInUse, markUnconfirmed } = options;
  const known = cache.clusters.get(name);
  // An action that is under way runs to its end, which queues the cluster here again.
  if (!known) return isInUse(name) ? undefined : void (await release?.(name));
  const renewing = known.reachability === 'Reachable' ? renewCredential?.(known.member, signal) : undefined;
  // Whatever is wrong with the new credential, the probe will find it too, and is the one to report it.
  const identity = await renewing?.catch(() => undefined);
  if (identity === undefined || identity !== known.resource.status?.identity) markUnconfirmed(name);
  return undefined;
}
