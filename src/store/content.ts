import { type ContentStore, MissingContent } from './contract.ts';

export const contentIfAny = (content: Pick<ContentStore, 'get'>, digest: string): Promise<Buffer | undefined> =>
  content.get(digest).catch((error) => {
    if (!(error instanceof MissingContent)) throw error;
    return undefined;
  });
