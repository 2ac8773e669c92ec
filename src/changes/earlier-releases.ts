import type { EarlierReleases, PastReleases, ResolvedRelease } from '../helm/release/spec/resolved.ts';
import { contentIfAny } from '../store/content.ts';
import type { ContentStore } from '../store/contract.ts';
import type { EarlierRevisions } from './driver.ts';

/** Puts a change's earlier revisions in the terms of the release reconciler. */
export const earlierReleasesOf = ({
  kept,
  newest,
  stopped,
  updates,
}: EarlierRevisions<{ releases: readonly ResolvedRelease[] }>): EarlierReleases => ({
  kept: kept.releases,
  newest: newest.releases,
  stopped: stopped && { lastDone: stopped.lastDone?.releases ?? [] },
  updates,
});

/** Returns the releases of every earlier revision whose content is still stored, newest first. */
export async function readPastReleases(
  earlier: Pick<EarlierRevisions, 'stored'> | undefined,
  store: ContentStore,
): Promise<PastReleases[]> {
  const past: PastReleases[] = [];
  for (const { digest, ...revision } of earlier?.stored ?? []) {
    const bytes = await contentIfAny(store, digest);
    if (bytes) past.push({ ...revision, releases: JSON.parse(bytes.toString()).content?.releases ?? [] });
  }
  return past;
}
