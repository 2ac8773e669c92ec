import { type ContentStore, MissingContent } from './contract.ts';

/** Catches the error for content that the store has lost, where the caller can do without it. */
export function ignoreMissingContent(error: unknown): undefined {
  if (!(error instanceof MissingContent)) throw error;
}

/** Returns the content with that digest, or undefined if the store lacks it. */
export const contentIfAny = (content: Pick<ContentStore, 'get'>, digest: string): Promise<Buffer | undefined> =>
  content.get(digest).catch(ignoreMissingContent);
