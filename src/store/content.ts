import { type ContentStore, MissingContent } from './contract.ts';

/** Returns the content with that digest, or undefined if the store lacks it. */
export const contentIfAny = (content: Pick<ContentStore, 'get'>, digest: string): Promise<Buffer | undefined> =>
  content.get(digest).catch((error) => {
    if (!(error instanceof MissingContent)) throw error;
    return undefined;
  });
