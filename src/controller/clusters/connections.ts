import type { Cache } from '../../engine/cache/cache.ts';
import type { Worker } from '../../worker/contract.ts';

export interface ConnectionOptions {
  readonly cache: Cache;
  ownerOf(cluster: string): Worker;
  markUnconfirmed(cluster: string): void;
}

/** Brings the connection to a cluster up to date, after its kubeconfig's Secret was written. */
export async function reconcileConnection(name: string, options: ConnectionOptions): Promise<undefined> {
  const { cache, ownerOf, markUnconfirmed } = options;
  const known = cache.clusters.get(name);
  if (!known) return undefined;
  const renewing =
    known.reachability === 'Reachable' ? ownerOf(name).renewCredential({ cluster: known.member }) : undefined;
  // Whatever is wrong with the new credential, the probe will find it too, and is the one to report it.
  const identity = await renewing?.catch(() => undefined);
  if (identity === undefined || identity !== known.resource.status?.identity) markUnconfirmed(name);
  return undefined;
}
