import type { EarlierReleases, ResolvedRelease } from '../helm/release/spec/resolved.ts';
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
