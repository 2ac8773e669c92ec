// Keeps a Cluster's version of Kubernetes fresh while a Delivery depends on it. No watch reports a new version.
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { holdOnKubernetes } from '../../engine/ordering/kubernetes/waits.ts';
import { isAvailable } from '../../engine/state/delivery-facts.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { withoutV } from '../../model/values/version.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { CachedClient } from '../runtime/cached-client.ts';

/** A cluster that waits for another version is read this often, since something other than Sluice may upgrade it. */
export const versionPollMs = 60_000;

/** Returns whether the next directive rests on the cluster's version. A rollback or a withdrawal never does. */
export function restsOnVersion({ cluster, facts, directive }: DeliveryContext): boolean {
  if (!facts.kubernetes || !isAvailable(facts) || facts.disabled) return false;
  if (directive.do === 'admit') return directive.target.intent === 'Deliver';
  const isInDoubt = facts.kubernetes.waits.length > 0 || cluster.resource.status?.kubernetesVersion === undefined;
  return isInDoubt && !facts.slot;
}

/** Returns whether the order with Kubernetes is what the cluster shows that it waits for. */
export function awaitsVersion({ facts, directive }: DeliveryContext): boolean {
  const shown = 'notice' in directive ? directive.notice?.why?.reason : undefined;
  const reasons = facts.kubernetes?.waits.map(({ revision }) =>
    holdOnKubernetes(facts, { revision, intent: 'Deliver' }),
  );
  return shown !== undefined && reasons?.some((each) => each?.reason === shown) === true;
}

export async function storeVersion(cachedClient: CachedClient, name: string, version: string): Promise<void> {
  await retryOnConflict(async () => {
    await cachedClient.settle();
    const cluster = cachedClient.cache.clusters.get(name)?.resource;
    if (cluster)
      await cachedClient.setStatus(clusterType, cluster, { ...cluster.status, kubernetesVersion: withoutV(version) });
  });
  // The order also rests on changes that are related only through `dependsOn`, whose writes do not renew the facts.
  cachedClient.cache.reindex(name);
}
