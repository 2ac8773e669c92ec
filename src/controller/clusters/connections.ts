import type { Cache } from '../../engine/cache/cache.ts';
import type { Member } from '../../model/resources/cluster.ts';

export interface LinkWork {
  readonly cache: Cache;
  readonly signal: AbortSignal;
  /** See `Connections.renewCredential`. Without it, every edit of a kubeconfig has its cluster probed anew. */
  readonly renewCredential?: (cluster: Member, signal: AbortSignal) => Promise<string | undefined>;
  /** Closes all that is kept open toward a cluster. */
  readonly release?: (cluster: string) => Promise<void>;
  /** Whether a Delivery of the cluster is having its turn. */
  isInUse(cluster: string): boolean;
  doubt(cluster: string): void;
}

/** Brings the link to a cluster up to date, after its kubeconfig's Secret was written or its Cluster was deleted. */
export async function reconcileLink(name: string, work: LinkWork): Promise<undefined> {
  const { cache, signal, renewCredential, release, isInUse, doubt } = work;
  const known = cache.clusters.get(name);
  // An action that is under way runs to its end, which brings the cluster back here.
  if (!known) return isInUse(name) ? undefined : void (await release?.(name));
  const renewing = known.reachability === 'Reachable' ? renewCredential?.(known.member, signal) : undefined;
  // Whatever is wrong with the new credential, the probe will find it too, and is the one to report it.
  const identity = await renewing?.catch(() => undefined);
  if (identity === undefined || identity !== known.resource.status?.identity) doubt(name);
  return undefined;
}
