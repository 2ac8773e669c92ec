import { parseChangeId } from '../../changes/kind.ts';
import { openEdit } from '../../controller/revisions/inputs/edits.ts';
import { pinExistingRevisions } from '../../controller/revisions/inputs/pin.ts';
import { lacksRollouts, openRevision } from '../../controller/revisions/open.ts';
import { RolloutWriter, type RolloutWriterOptions } from '../../controller/revisions/rollout-writer.ts';
import { CachedClient } from '../../controller/runtime/cached-client.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { setAnnotation } from '../../model/resources/metadata.ts';
import { labelOfChange, rolloutType } from '../../model/resources/rollout.ts';
import type { SourceCommit } from '../../model/values/commit.ts';
import { ignoreConflict } from '../../store/retry.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';

/**
 * Opens the rollouts that edits and deletions call for, so that they can be seen and controlled before anything
 * drives. A controller does the same, and finishes whatever is left undone here.
 */
export async function openRevisions(runtime: Runtime, cache: Cache, commit?: SourceCommit): Promise<void> {
  // A driving process could see the Rollout of an edit before the labels that belong to it, so it opens edits itself.
  // A Source's commit is applied by the driving process, so its edits can be opened here.
  const opensEdits = commit !== undefined || (await runtime.store.lockHolder()) === undefined;
  for (const view of cache.views()) {
    if (lacksRollouts(view) && (await hasUnseenRollout(runtime, cache, view))) continue;
    const options = writerOptionsOf(runtime, cache, view);
    const isFromCommit = view.change?.metadata.annotations?.[setAnnotation] === commit?.source;
    await openRevision(view, isFromCommit ? { ...options, commit } : options).catch(ignoreConflict);
    // The Secrets and labels of a commit may be read by the changes of any Source.
    if (opensEdits)
      await openEdit(view, new RolloutWriter({ ...options, commit }), runtime.clock.now()).catch(ignoreConflict);
  }
}

/**
 * Returns whether a controller has opened a revision since the Rollouts were read. The kinds are read one after another,
 * so a status may name that revision already, and the same content would then be opened again under the next number.
 */
async function hasUnseenRollout({ store }: Runtime, cache: Cache, { id }: ChangeView): Promise<boolean> {
  const stored = await store.list(rolloutType, labelOfChange(id));
  return stored.some(({ metadata }) => !cache.get(rolloutType, metadata.name));
}

/** Pins what revisions read and have not pinned. Call it before overwriting a Secret or a label, or that value is lost. */
export async function pinInputs(runtime: Runtime, cache: Cache): Promise<void> {
  for (const view of cache.views())
    await pinExistingRevisions(view, new RolloutWriter(writerOptionsOf(runtime, cache, view)));
}

export const writerOptionsOf = (runtime: Runtime, cache: Cache, { id }: ChangeView): RolloutWriterOptions => ({
  cachedClient: new CachedClient(runtime.store, cache, runtime.signal),
  recorder: recorderOf(runtime),
  kind: parseChangeId(runtime.kinds, id).kind,
});
