// Gives a plan's dry run what a controller would know before it admits any cluster: the terms of each revision, and the
// clusters' versions of Kubernetes.
import pLimit from 'p-limit';
import type { Resolved } from '../../../changes/driver.ts';
import type { DriverFor } from '../../../changes/drivers.ts';
import { parseChangeId } from '../../../changes/kind.ts';
import { migrateKubernetesTerms } from '../../../controller/revisions/kubernetes-terms.ts';
import { CachedClient } from '../../../controller/runtime/cached-client.ts';
import type { Connections } from '../../../kube/connections.ts';
import { comparableVersion } from '../../../kube/discovery/server-version.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import { clusterType } from '../../../model/resources/cluster.ts';
import { withoutV } from '../../../model/values/version.ts';
import type { DryRun } from '../../runtime/dry-run.ts';
import { assumeObserved, observedRollouts } from '../assumptions.ts';
import { targetClustersOf } from '../comparison.ts';
import { placeholderDigest, revisionsBeforePlan } from '../revisions.ts';

export interface FleetAccess {
  readonly driverFor: DriverFor;
  readonly connections: Connections;
  /** The clusters that may be contacted, and that answer. */
  readonly reachable: ReadonlySet<string>;
}

/**
 * Resolves each revision that the plan has opened, and stores the terms of all revisions. A result that has rejected is
 * for the comparison of that change to report.
 */
export async function resolveNewRevisions(
  dryRun: DryRun,
  { driverFor }: FleetAccess,
  unreachable: ReadonlySet<string>,
): Promise<Map<ChangeId, Promise<Resolved>>> {
  const { store, kinds, signal, clock } = dryRun;
  const observed = await observedRollouts(dryRun);
  await migrateKubernetesTerms(new CachedClient(store, store.cache, signal), kinds);
  const results = new Map<ChangeId, Promise<Resolved>>();
  for (const view of store.cache.views()) {
    if (!view.change || view.newest()?.spec.content !== placeholderDigest) continue;
    const { kind } = parseChangeId(kinds, view.id);
    const clusters = targetClustersOf(view, clock.now()).flatMap(({ isWanted, cluster }) =>
      isWanted && !unreachable.has(cluster.name) ? cluster : [],
    );
    const earlier = await revisionsBeforePlan(view, store.content);
    const resolving = (await driverFor(kind)).resolve(view.change.spec, signal, clusters, earlier);
    results.set(view.id, resolving);
    const resolved = await resolving.catch(() => undefined);
    const kubernetes = resolved && (await kind.kubernetesTermsOf?.(resolved.content, store.content));
    for (const rollout of kubernetes ? [...view.rollouts.values()] : [])
      if (rollout.spec.content === placeholderDigest)
        await store.update({ ...rollout, spec: { ...rollout.spec, kubernetes } });
  }
  await assumeObserved(dryRun, observed);
  return results;
}

/** A stored version may be outdated, so a cluster that cannot be read is left without one, and nothing waits there. */
export async function readVersions({ store, signal }: DryRun, { connections, reachable }: FleetAccess): Promise<void> {
  if (store.cache.kubernetesRoles().limited.length === 0) return;
  await pLimit(32).map(await store.list(clusterType), async (cluster) => {
    const member = store.cache.clusters.get(cluster.metadata.name)?.member;
    const read = async () =>
      member && reachable.has(member.name)
        ? comparableVersion((await connections.of(member)).client, signal)
        : undefined;
    const version = await read().catch(() => undefined);
    const kubernetesVersion = version && withoutV(version);
    if (kubernetesVersion !== cluster.status?.kubernetesVersion)
      await store.updateStatus(cluster, { ...cluster.status, kubernetesVersion });
  });
  signal.throwIfAborted();
}
