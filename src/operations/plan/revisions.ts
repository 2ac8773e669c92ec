import type { EarlierRevisions } from '../../changes/driver.ts';
import { earlierRevisionsOf } from '../../controller/revisions/earlier.ts';
import { followVersions } from '../../controller/revisions/follow.ts';
import { openRevision, renewRevision } from '../../controller/revisions/open.ts';
import { type ResolveOptions, resolveRevision } from '../../controller/revisions/resolve.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import type { Change } from '../../model/resources/change.ts';
import { canonicalJson, digestOf } from '../../model/values/digest.ts';
import type { ContentStore } from '../../store/contract.ts';
import { pinInputs, writerOptionsOf } from '../apply/revisions.ts';
import type { DryRun } from '../runtime/dry-run.ts';

// The controller's own steps for opening revisions, run in the dry run.

/**
 * `apply` refuses a change that cannot be resolved, while a plan reports that and goes on, and offline resolves nothing.
 * So a plan opens each new revision with this placeholder, and resolves the change when it compares the clusters.
 */
const placeholder = { fingerprint: '', summary: 'not fetched' };
const placeholderBytes = Buffer.from(canonicalJson(placeholder));
export const placeholderDigest = digestOf(placeholderBytes);

/** Returns what the revision that a plan has opened would take over from the revisions before it. */
export const revisionsBeforePlan = (
  { rollouts }: ChangeView,
  content: ContentStore,
): Promise<EarlierRevisions | undefined> =>
  earlierRevisionsOf(
    [...rollouts.values()].filter(({ spec }) => spec.content !== placeholderDigest),
    content,
  );

/** Does what a controller first does after an apply: it pins inputs, and opens the revisions that are missing. */
export async function openMissingRevisions(dryRun: DryRun): Promise<void> {
  const { cache, content } = dryRun.store;
  await pinInputs(dryRun, cache);
  const resolve = () => content.put(placeholderBytes);
  for (const view of cache.views()) await openRevision(view, { ...writerOptionsOf(dryRun, cache, view), resolve });
}

/** Opens the revision that a controller would open because a channel or a followed range has a new version. */
export async function openRenewal(dryRun: DryRun, view: ChangeView, options: ResolveOptions): Promise<void> {
  const { cache } = dryRun.store;
  const isResolved = view.newest()?.spec.content !== placeholderDigest;
  if (!view.change || view.change.metadata.deletionTimestamp || !isResolved) return;
  if (options.kind.follows?.(view.change.spec))
    await followVersions(view, { ...writerOptionsOf(dryRun, cache, view), ...options }).catch(ignoreUnresolvable);
  if (!options.kind.renewalMs?.(view.change.spec)) return;
  const earlier = await revisionsBeforePlan(view, options.content);
  const resolve = async (change: Change) =>
    (await resolveRevision(change, cache.clusters.members(), options, earlier)).digest;
  await renewRevision(view, { ...writerOptionsOf(dryRun, cache, view), resolve }).catch(ignoreUnresolvable);
}

/** A change that cannot be resolved now gets no revision from a controller either. */
function ignoreUnresolvable(error: unknown): void {
  if (!(error instanceof InvalidInput || error instanceof Refused)) throw error;
}

export const hasPlaceholder = (view: ChangeView, revision: number): boolean =>
  [...view.rollouts.values()].some(({ spec }) => spec.revision === revision && spec.content === placeholderDigest);
