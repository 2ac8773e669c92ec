// How a forecast moves a cluster's version of Kubernetes, so that the changes which wait for it go on.
import type { UpgradePath } from '../../model/resources/kubernetes-terms.ts';
import type { ChangeView } from '../cache/change-view.ts';
import type { DryRunCache } from '../cache/dry-run-cache.ts';
import { clusterOrderOf } from '../cache/facts.ts';
import type { DeliveryContext } from '../delivery/context.ts';

/**
 * Returns where an upgrade stands. Once its work `hasEnded`, the cluster is first given the last version that the
 * upgrade can reach without waiting for another change. Returns undefined if the change has no such step to take.
 */
export function assumePath(
  dryRun: DryRunCache,
  view: ChangeView,
  { cluster, facts }: DeliveryContext,
  hasEnded: boolean,
): UpgradePath | undefined {
  const isOrdered = facts.kubernetes && view.environment.kubernetesRoles().upgrades.includes(view.id);
  const orders = isOrdered ? clusterOrderOf(view.environment, cluster).orders() : [];
  const order = orders.find(({ upgrade }) => upgrade === view.id);
  if (!order) return undefined;
  const { versions, before } = order;
  const stop = Math.min(versions.length, ...before.map(({ version }) => versions.indexOf(version)));
  const [version = '', ...steps] = versions.slice(hasEnded ? stop - 1 : 0);
  if (hasEnded)
    dryRun.save({ ...cluster.resource, status: { ...cluster.resource.status, kubernetesVersion: version } });
  return { version, steps };
}
