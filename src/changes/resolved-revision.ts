import type { RolloutSpec } from '../model/resources/rollout.ts';
import type { ContentStore } from '../store/contract.ts';
import type { Resolved } from './driver.ts';
import type { ChangeKind } from './kind.ts';

/** What a revision delivers, in the form in which the content store keeps it. */
export interface ResolvedRevision extends Resolved {
  readonly fingerprint: string;
}

export const readResolved = async (content: ContentStore, digest: string): Promise<ResolvedRevision> =>
  JSON.parse((await content.get(digest)).toString());

/** Returns the fields of a Rollout that say what its revision delivers: as text for people, and as data for rules. */
export const describeRevision = (
  kind: ChangeKind,
  { summary, content }: Resolved,
): Pick<RolloutSpec, 'summary' | 'artifacts'> => ({
  summary,
  // The placeholder with which a plan opens a revision has no content.
  artifacts: content === undefined ? undefined : kind.artifactsOf?.(content),
});
