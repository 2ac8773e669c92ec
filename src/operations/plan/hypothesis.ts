import { parseChangeId } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { DryRunCache } from '../../engine/cache/dry-run-cache.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import { hasReached } from '../../engine/state/delivery-facts.ts';
import type { PlanReport } from '../../model/reporting/report.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { isToolMark, userMetadata } from '../../model/resources/metadata.ts';
import { newResource, type Resource, toTimestamp } from '../../model/resources/resource.ts';
import { rolloutName, rolloutType } from '../../model/resources/rollout.ts';
import { keepingSwitches } from '../../model/resources/switches.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Validated } from '../apply/validate.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Stands in a planned Rollout for content that has not been frozen. */
export const unfrozen = 'unfrozen';

/** Writes the files into the draft as `apply` would write them into the store. */
export function applyTo(draft: DryRunCache, { loaded, removed }: Validated, now: number): PlanReport['resources'] {
  const written = loaded.resources.map(({ type, resource: given }) => {
    const { kind, metadata } = given;
    const found = draft.cache.get(type, metadata.name);
    const before = found?.metadata.deletionTimestamp ? undefined : found;
    const annotations = keepingSwitches(metadata.annotations, before?.metadata.annotations);
    const resource = { ...given, metadata: { ...metadata, annotations } };
    const result = before ? (sameJson(asWritten(before), asWritten(resource)) ? 'unchanged' : 'configured') : 'created';
    const created = draft.asNew(resource);
    if (result !== 'unchanged') draft.save({ ...created, status: before?.status });
    return { kind, name: metadata.name, result } as const;
  });
  const pruned = removed.map((resource) => {
    const { kind, metadata } = resource;
    const deleted = { ...metadata, deletionTimestamp: toTimestamp(now), generation: metadata.generation + 1 };
    if (metadata.finalizers?.length) draft.save({ ...resource, metadata: deleted });
    else draft.cache.remove(resource);
    return { kind, name: metadata.name, result: 'deleted' } as const;
  });
  return [...written, ...pruned];
}

const withoutToolMarks = (map: Record<string, string> = {}) =>
  Object.entries(map)
    .filter(([key]) => !isToolMark(key))
    .sort();

const asWritten = ({ metadata, spec }: Resource) => [
  withoutToolMarks(metadata.labels),
  withoutToolMarks(userMetadata(metadata).annotations),
  spec,
];

/** Every cluster is taken to be reachable and, where nothing can be known of it, to be past its first addons. */
export function assumeReady(draft: DryRunCache, { offline }: { offline: boolean }): void {
  for (const name of draft.cache.clusters.names()) {
    const cluster = draft.cache.get(clusterType, name);
    const onboarded = cluster?.status ? cluster.status.onboarded : offline;
    if (cluster) draft.save({ ...cluster, status: { ...cluster.status, unreachable: undefined, onboarded } });
  }
}

export function openRevision({ kinds }: Runtime, draft: DryRunCache, view: ChangeView): void {
  const { change } = view;
  if (!change || !view.needsRevision()) return;
  const fingerprint = fingerprintOf(parseChangeId(kinds, view.id).kind, change);
  const delivered = change.metadata.deletionTimestamp
    ? { summary: 'withdrawal' }
    : { summary: unfrozen, content: unfrozen, clusterSelector: change.spec.clusterSelector };
  const revision = { change: view.id, revision: view.nextRevision(), fingerprint, ...delivered };
  for (const { scope } of view.scopeStates()) {
    const spec = { ...revision, scope: scope.name };
    draft.save(draft.asNew(newResource(rolloutType, { name: rolloutName(spec) }, spec)));
  }
}

/** A finished cluster that differs, and that no edit is on its way to, is rendered again in a slot and a window. */
export function markForRefresh(draft: DryRunCache, change: string, cluster: string, now: number): void {
  const view = draft.cache.view(change);
  const [delivery, facts] = [view.deliveries.get(cluster), view.deliveryContext(cluster, now)?.facts];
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
  draft.save({ ...delivery, status: { ...delivery.status, work } });
}
