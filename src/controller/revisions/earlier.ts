import type { EarlierRevisions, StoredRevision } from '../../changes/driver.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import { isEdit, type Rollout } from '../../model/resources/rollout.ts';
import { contentIfAny } from '../../store/content.ts';
import type { ContentStore } from '../../store/contract.ts';

export const revisionsNewestFirst = (rollouts: Iterable<Rollout>): Rollout[] =>
  [...rollouts].filter((each) => !isEdit(each)).sort((a, b) => b.spec.revision - a.spec.revision);

export const hasStopped = ({ spec, status }: Rollout): boolean => status?.halt !== undefined || spec.cancelled === true;

/**
 * Returns whether later revisions leave out the versions that `follow` brought with this one. A version that a stage has
 * passed and still has is not left out, since the next revision would then downgrade that stage.
 */
function isGivenUp(rollout: Rollout, all: readonly Rollout[]): boolean {
  const { spec, status } = rollout;
  const isUndoneWithAFollowedRevision = all.some(({ spec: { revision, rollback } }) => {
    const to = rollback?.to ?? revision - 1;
    const isFollowedSince = ({ spec: each }: Rollout) =>
      each.followed && each.revision > to && each.revision <= spec.revision;
    return rollback && revision >= spec.revision && all.some(isFollowedSince);
  });
  if (isUndoneWithAFollowedRevision) return true;
  if (!spec.followed) return false;
  if (status?.halt?.rollBackAll) return true;
  const hasPassedAStage = status?.stages.some(({ state }) => state === 'Done');
  return (hasStopped(rollout) || stateOf(rollout) === 'Superseded') && !hasPassedAStage;
}

/**
 * Returns what the next revision of a change takes over from its Rollouts. A change that has been deleted since starts
 * afresh.
 */
export async function earlierRevisionsOf(
  rollouts: Iterable<Rollout>,
  store: ContentStore,
): Promise<EarlierRevisions | undefined> {
  const all = revisionsNewestFirst(rollouts);
  const [last] = all;
  const newest = await contentOf(last, store);
  if (!last || newest === undefined) return undefined;
  const standing = all.find((each) => !isGivenUp(each, all)) ?? last;
  const kept = standing === last ? newest : ((await contentOf(standing, store)) ?? newest);
  const earlier = { revision: last.spec.revision, newest, kept, stored: storedRevisionsOf(all) };
  if (!hasStopped(standing)) return earlier;
  const lastDone = all.find((each) => stateOf(each) === 'Done' || each.status?.reason === 'PromotionLimit');
  return { ...earlier, stopped: { lastDone: await contentOf(lastDone, store) } };
}

/** Takes the Rollouts newest first, and leaves out those from before the change was last deleted. */
function storedRevisionsOf(all: readonly Rollout[]): StoredRevision[] {
  const deletedAt = all.find(({ spec }) => !spec.content)?.spec.revision ?? 0;
  const isRolledBack = (revision: number): boolean =>
    all.some(
      ({ spec }) => spec.rollback && revision <= spec.revision && revision > (spec.rollback.to ?? spec.revision - 1),
    );
  return all.flatMap((rollout): StoredRevision[] => {
    const { revision, content: digest } = rollout.spec;
    if (!digest || revision < deletedAt) return [];
    if (hasStopped(rollout) || isRolledBack(revision)) return [{ revision, digest, outcome: 'Stopped' }];
    const hasPassed = rollout.status?.stages.some(({ state }) => state === 'Done');
    return [{ revision, digest, outcome: hasPassed ? 'Passed' : 'Untried' }];
  });
}

/** Content that is lost must not keep the change from being edited, since a new revision is what replaces it. */
async function contentOf(rollout: Rollout | undefined, store: ContentStore): Promise<unknown> {
  const bytes = rollout?.spec.content && (await contentIfAny(store, rollout.spec.content));
  return bytes ? JSON.parse(bytes.toString()).content : undefined;
}
