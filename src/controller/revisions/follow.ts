import { readResolved } from '../../changes/resolved-revision.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { rolloutsInOrder } from '../../engine/edits/next-edit.ts';
import { blocksQueue, stateOf } from '../../engine/state/rollout-history.ts';
import { notEditedSince, type Rollout } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import { earlierRevisionsOf, hasStopped } from './earlier.ts';
import { createRollouts, describeRevision, lacksRollouts, revisionOf } from './open.ts';
import { type ResolveOptions, resolveRevision } from './resolve.ts';
import { RolloutWriter, type RolloutWriterOptions } from './rollout-writer.ts';

/** A rollout that has not begun is replaced, unless a person has paused, approved or expedited it. */
function isInFlight(rollout: Rollout): boolean {
  const { spec, status } = rollout;
  const isWanted = stateOf(rollout) === 'Pending' && (spec.expedite !== undefined || spec.approved !== undefined);
  return !status || blocksQueue(rollout) || isWanted || ['Paused', 'RollingBack'].includes(status.state);
}

/**
 * Returns why a newer version gets no revision for now. It waits outside the Rollouts, because a queued revision would
 * deliver again whatever the rollout ahead of it brought, even once that has halted or been rolled back.
 */
export function followHoldOf(view: ChangeView): string | undefined {
  const rollouts = rolloutsInOrder(view);
  const newest = view.newest()?.spec;
  if (view.environment.partialCommit()) return 'a Source has applied only part of a commit';
  if (newest?.rollback) return `revision ${newest.revision} was rolled back, which holds until the change is edited`;
  if (newest?.cancelled && !newest.followed)
    return `revision ${newest.revision} was cancelled, which holds until it is retried or the change is edited`;
  const edit = stoppedEditOf(rollouts.filter(({ spec }) => spec.revision > (newest?.revision ?? 0)));
  if (edit)
    return `a new revision would deliver the ${edit.spec.summary} again, which has stopped as revision ${edit.spec.revision}`;
  const ahead = rollouts.find(isInFlight);
  return ahead && `the rollout of revision ${ahead.spec.revision} has to end first`;
}

/** Returns an edit of Secrets or labels that did not go through, unless the same ones have been edited again since. */
const stoppedEditOf = (edits: readonly Rollout[]): Rollout | undefined =>
  notEditedSince(edits).find((edit) => hasStopped(edit) || edit.spec.rollback);

/**
 * Looks for newer versions of what an unedited change follows, and opens a revision with them. It writes nothing if it
 * finds nothing new. Throws InvalidInput if a repository cannot be read or a version does not pass the preflight.
 */
export async function followVersions(view: ChangeView, options: RolloutWriterOptions & ResolveOptions): Promise<void> {
  const { cachedClient, kind, driver, content, signal } = options;
  const { change } = view;
  const earlier = await earlierRevisionsOf(view.rollouts.values(), content);
  if (!change || !earlier || !driver.findUpdates || lacksRollouts(view)) return;
  const { updates, firstSeen, error } = await driver.findUpdates(
    change.spec,
    earlier,
    change.status?.firstSeen ?? {},
    signal,
  );
  signal.throwIfAborted();
  await storeFirstSeen(view, firstSeen, options);

  // Each step takes time, in which the change may be edited, and its rollout may halt or be rolled back.
  const isStillDue = async (): Promise<boolean> =>
    sameJson(earlier, await earlierRevisionsOf(view.rollouts.values(), content)) &&
    view.change?.metadata.generation === change.metadata.generation &&
    !view.needsRevision() &&
    !followHoldOf(view);
  if (Object.keys(updates).length > 0 && (await isStillDue())) {
    const clusters = cachedClient.cache.clusters.members();
    const { digest } = await resolveRevision(change, clusters, options, { ...earlier, updates });
    const described = describeRevision(kind, await readResolved(content, digest));
    const newest = (await isStillDue()) && view.newest();
    if (newest) {
      const revision = { ...revisionOf(newest.spec), ...described, revision: view.nextRevision(), content: digest };
      await createRollouts(view, { ...revision, commit: undefined, followed: true }, new RolloutWriter(options));
    }
  }
  if (error) throw error;
}

async function storeFirstSeen(
  { change }: ChangeView,
  seen: Record<string, string>,
  { cachedClient, kind }: RolloutWriterOptions,
): Promise<void> {
  if (!change || sameJson(seen, change.status?.firstSeen ?? {})) return;
  const firstSeen = Object.keys(seen).length > 0 ? seen : undefined;
  await cachedClient.setStatus(kind.type, change, { stages: [], ...change.status, firstSeen });
}
