// Stores a commit so that no rollout starts on part of it. A store has no transaction over several resources, so two
// things stand in for one. The controller is suspended during the writes. And the Source's status names the commit
// until the last write is done, which holds every rollout if a write fails or the process dies.
import type { Cache } from '../../engine/cache/cache.ts';
import { userTypes } from '../../load/user-types.ts';
import type { ResourceType } from '../../model/resources/resource.ts';
import { type Source, sourceType } from '../../model/resources/source.ts';
import { type Commit, describeCommit } from '../../model/values/commit.ts';
import { writeResources } from '../apply/apply.ts';
import { refuseTakeover } from '../apply/ownership.ts';
import type { ResolvedChanges } from '../apply/resolve.ts';
import { openRevisions, pinInputs } from '../apply/revisions.ts';
import { readExisting, type ValidatedBundle } from '../apply/validate.ts';
import type { AppliedResource } from '../apply/write.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { updateSourceStatus } from './status.ts';

/** The process that holds the store's lock. Only that process applies commits. */
export interface Leader {
  /** Aborts when the lock is lost. A shutdown, in contrast, lets a commit be stored to its end. */
  readonly lost: AbortSignal;
  /** Runs `work` with the cache that decisions are made from, while none is made and no other commit is stored. */
  exclusively<Result>(work: (cache: Cache) => Promise<Result>): Promise<Result>;
}

export interface PreparedCommit {
  readonly source: Source;
  readonly commit: Commit;
  readonly validated: ValidatedBundle;
  readonly resolved: ResolvedChanges;
}

/**
 * Stores the commit, opens its revisions, and has `finish` record that in the Source's status. Stores no resource if
 * the Source has been edited or deleted since it was read.
 */
export async function storeCommit(
  caller: Runtime,
  leader: Leader,
  { source, commit, validated, resolved }: PreparedCommit,
  finish: (resources: AppliedResource[]) => Promise<unknown>,
): Promise<void> {
  const runtime = { ...caller, signal: leader.lost };
  const { name, uid, generation } = source.metadata;
  for (const bytes of resolved.content.values()) await runtime.store.content.put(bytes);
  await leader.exclusively(async (cache) => {
    const current = await runtime.store.get(sourceType, name);
    if (current?.metadata.uid !== uid || current.metadata.generation !== generation) return;
    // Another Source may have stored a commit while this one was being resolved.
    refuseTakeover(name, validated.bundle, await readExisting(runtime));
    await pinInputs(runtime, cache);
    const marked = await updateSourceStatus(runtime, source, { applying: commit });
    if (!marked) return;
    try {
      const options = { set: name, reason: `commit ${describeCommit(commit)}`, resolved, stop: leader.lost };
      const resources = await writeResources(runtime, validated, options);
      await refresh(runtime, cache, userTypes(runtime.kinds));
      const isWhole = cache.sources().every((each) => each.metadata.uid === uid || !each.status?.applying);
      if (isWhole) await openRevisions(runtime, cache, { ...commit, source: name });
      await finish(resources);
    } catch (error) {
      // The store may be down, so the cache is told of the hold directly.
      cache.put(marked);
      throw error;
    }
    await refresh(runtime, cache, [sourceType]);
  });
}

/** Brings the cache up to date in one step. The watches of a hub report each kind at its own pace. */
async function refresh({ store }: Runtime, cache: Cache, types: readonly ResourceType[]): Promise<void> {
  const stored = (await Promise.all(types.map((type) => store.list(type)))).flat();
  const [kinds, uids] = [new Set(types.map(({ kind }) => kind)), new Set(stored.map(({ metadata }) => metadata.uid))];
  for (const known of cache.resources())
    if (kinds.has(known.kind) && !uids.has(known.metadata.uid)) cache.remove(known);
  for (const resource of stored) cache.put(resource);
}
