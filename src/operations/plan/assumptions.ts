import type { Assumptions } from '../../engine/forecast/assumptions.ts';
import { hasReached } from '../../engine/state/delivery-facts.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { type Rollout, rolloutType } from '../../model/resources/rollout.ts';
import type { DryRun } from '../runtime/dry-run.ts';
import type { ChangeComparison } from './comparison.ts';
import { covers, type PlanScope } from './scope.ts';

// What a plan takes for granted, written into the dry run as a controller would have observed it.

/** Marks every cluster as reachable. Offline, a cluster without a status also counts as past its first addons. */
export async function assumeReady({ store }: DryRun, { offline }: { offline: boolean }): Promise<void> {
  for (const cluster of await store.list(clusterType)) {
    const onboarded = cluster.status ? cluster.status.onboarded : offline;
    await store.updateStatus(cluster, { ...cluster.status, unreachable: undefined, onboarded });
  }
}

/** Returns the Rollouts whose status is about their current spec. */
export const observedRollouts = async ({ store }: DryRun): Promise<Rollout[]> =>
  (await store.list(rolloutType)).filter(({ metadata, status }) => status?.observedGeneration === metadata.generation);

/** Pinning inputs edits a Rollout's spec, which would make its status look outdated. This keeps the status current. */
export async function assumeObserved({ store }: DryRun, rollouts: readonly Rollout[]): Promise<void> {
  for (const { metadata } of rollouts) {
    const rollout = await store.get(rolloutType, metadata.name);
    if (rollout?.status)
      await store.updateStatus(rollout, { ...rollout.status, observedGeneration: rollout.metadata.generation });
  }
}

/**
 * Tells the forecast that a cluster which was compared, and has no difference, keeps its digest. Its stage may then
 * need no soak. `accessFindings` name the clusters that could not be compared.
 */
export function assumeUnchanged(
  { store }: DryRun,
  compared: ReadonlyMap<string, ChangeComparison>,
  { scope, accessFindings }: { scope: PlanScope; accessFindings: readonly Finding[] },
): Assumptions['digestOf'] {
  const digests = new Map<string, string | undefined>();
  for (const [change, { differences, findings }] of compared) {
    if (findings.some(({ code, severity }) => code === 'NotCompared' || severity === 'Blocker')) continue;
    const differing = new Set([
      ...differences.flatMap(({ clusters }) => clusters),
      ...accessFindings.map(({ cluster }) => cluster),
    ]);
    for (const [cluster, { status }] of store.cache.view(change).deliveries)
      if (covers(scope, change, cluster) && !differing.has(cluster))
        digests.set(`${change}/${cluster}`, status?.work?.digest);
  }
  return (change, cluster) => digests.get(`${change}/${cluster}`);
}

/**
 * Marks a cluster that has finished a change, and differs from it, as due to be rendered again. That takes a slot and
 * a window. A cluster that an edit is on its way to is left as it is.
 */
export async function assumeRefresh({ store, clock }: DryRun, change: string, cluster: string): Promise<void> {
  const view = store.cache.view(change);
  const [delivery, facts] = [view.deliveries.get(cluster), view.deliveryContext(cluster, clock.now())?.facts];
  if (
    !delivery?.status?.work ||
    facts?.wanted?.intent === 'Withdraw' ||
    !facts ||
    facts.disabled ||
    facts.edits?.some(({ affected }) => affected) ||
    !facts.selectedBy.includes(facts.wanted?.revision ?? 0) ||
    !hasReached(facts, view.newest()?.spec.revision ?? 0, 0)
  )
    return;
  const work = { ...delivery.status.work, progress: 'Underway', health: 'Unknown', refresh: 'Due' } as const;
  await store.updateStatus(delivery, { ...delivery.status, work });
}
