import { parseChangeId } from '../../changes/kind.ts';
import { openEdit } from '../../controller/revisions/inputs/edits.ts';
import { pinExistingRevisions } from '../../controller/revisions/inputs/pin.ts';
import { storeWriter } from '../../controller/revisions/inputs/store-writer.ts';
import { type Opening, openRevision } from '../../controller/revisions/open.ts';
import { CachedClient } from '../../controller/runtime/cached-client.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { ignoreConflict } from '../../store/retry.ts';
import { type Runtime, readCache, recorderOf } from '../runtime/runtime.ts';

/** How the audit log names a resource: as the change it is, or else like `cluster/dev-1`. */
export function auditName({ kinds }: Runtime, { kind, name }: { kind: string; name: string }): string {
  return `${kinds.find(({ type }) => type.kind === kind)?.prefix ?? kind.toLowerCase()}/${name}`;
}

/**
 * Opens the rollouts that edits and deletions call for, so that they can be seen and controlled before anything
 * drives. A controller does the same, and finishes whatever is left undone here.
 */
export async function openRevisions(runtime: Runtime): Promise<void> {
  const cache = await readCache(runtime);
  // A process that drives could see the Rollout of an edit before the labels that belong to it, so it opens its own.
  const opensEdits = (await runtime.store.lockHolder()) === undefined;
  for (const { view, opening } of openingsIn(runtime, cache)) {
    await openRevision(view, opening).catch(ignoreConflict);
    if (opensEdits) await openEdit(view, storeWriter(opening), runtime.clock.now()).catch(ignoreConflict);
  }
}

/** Call before overwriting a Secret or a label. Whatever a revision reads and has not pinned would otherwise be lost. */
export async function pinInputs(runtime: Runtime, cache: Cache): Promise<void> {
  for (const { view, opening } of openingsIn(runtime, cache)) await pinExistingRevisions(view, storeWriter(opening));
}

function openingsIn(runtime: Runtime, cache: Cache): { view: ChangeView; opening: Opening }[] {
  const shared = {
    cachedClient: new CachedClient(runtime.store, cache, runtime.signal),
    recorder: recorderOf(runtime),
  };
  return cache
    .views()
    .map((view) => ({ view, opening: { ...shared, kind: parseChangeId(runtime.kinds, view.id).kind } }));
}
