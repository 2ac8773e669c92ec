import type { ContentStore } from '../store/contract.ts';
import type { Resolved } from './driver.ts';

/** What a revision delivers, in the form in which the content store keeps it. */
export interface ResolvedRevision extends Resolved {
  readonly fingerprint: string;
  /** The number of the revision that was the newest when this one was resolved. */
  readonly after?: number;
}

export const readResolved = async (content: ContentStore, digest: string): Promise<ResolvedRevision> =>
  JSON.parse((await content.get(digest)).toString());
