import type { EarlierRevisions } from '../../changes/driver.ts';
import { isEdit, type Rollout } from '../../model/resources/rollout.ts';
import { contentIfAny } from '../../store/content.ts';
import type { ContentStore } from '../../store/contract.ts';

/**
 * Returns what the next revision of a change takes over from its Rollouts. A change that has been deleted since starts
 * afresh.
 */
export async function earlierRevisionsOf(
  rollouts: Iterable<Rollout>,
  content: ContentStore,
): Promise<EarlierRevisions | undefined> {
  const [newest] = [...rollouts].filter((each) => !isEdit(each)).sort((a, b) => b.spec.revision - a.spec.revision);
  const kept = await contentOf(newest, content);
  return kept === undefined ? undefined : { kept };
}

/** Content that is lost must not keep the change from being edited, since a new revision is what replaces it. */
async function contentOf(rollout: Rollout | undefined, store: ContentStore): Promise<unknown> {
  const bytes = rollout?.spec.content && (await contentIfAny(store, rollout.spec.content));
  return bytes ? JSON.parse(bytes.toString()).content : undefined;
}
