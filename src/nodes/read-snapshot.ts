import type { KubeClient } from '../kube/client/client.ts';
import type { WatchSource } from '../kube/watch/informer.ts';
import type { Watches } from '../kube/watch/watches.ts';
import { allow, type PolicyRule } from '../model/access/rbac.ts';
import { groupOf, pathOf } from '../model/kubernetes/objects.ts';
import {
  assembleSnapshot,
  type Snapshot,
  type SnapshotPart,
  snapshotKinds,
  snapshotParts,
} from './scheduling/snapshot/snapshot.ts';

export const watchSourceOf = (part: SnapshotPart): WatchSource => ({ path: pathOf(snapshotKinds[part]) });

/** The RBAC rules that are needed to read or watch a snapshot. */
export const snapshotRules: readonly PolicyRule[] = Object.values(snapshotKinds).map(({ apiVersion, plural }) =>
  allow(['list', 'watch'], [plural, groupOf(apiVersion)].filter(Boolean).join('.')),
);

/** Lists a cluster once. */
export async function readSnapshot(client: KubeClient, signal: AbortSignal): Promise<Snapshot> {
  const list = async (part: SnapshotPart) =>
    [part, (await client.list(watchSourceOf(part).path, { signal })).items] as const;
  const lists = new Map(await Promise.all(snapshotParts.map(list)));
  return assembleSnapshot((part) => lists.get(part) ?? []);
}

/**
 * Returns a snapshot from the cluster's shared watches. `wake` is called at every change, until
 * `watches.unfollow(follower)` or the follower's next `follow`. If `only` is given, the parts that it does not name are
 * not watched, and are empty.
 */
export async function watchSnapshot(
  watches: Watches,
  follower: string,
  wake: () => void,
  only?: Partial<Record<SnapshotPart, WatchSource>>,
): Promise<Snapshot> {
  const sources = only ?? Object.fromEntries(snapshotParts.map((part) => [part, watchSourceOf(part)]));
  const interests = Object.values(sources).map((source) => ({ source, concerns: () => true }));
  await watches.follow(follower, interests, wake);
  return assembleSnapshot((part) => (sources[part] ? watches.items(sources[part]) : []));
}
