import { z } from 'zod';

export const commit = z.object({
  id: z.string().describe('The hash of a Git commit, or the digest of an OCI artifact.'),
  author: z.string().optional(),
  subject: z.string().optional().describe('The first line of its message.'),
});
export type Commit = z.infer<typeof commit>;

export const sourceCommit = commit
  .extend({ source: z.string().describe('The name of the Source.') })
  .describe('The commit that caused the revision.');
export type SourceCommit = z.infer<typeof sourceCommit>;

/** Returns a commit whose author and subject, which anyone who can push chooses, are each one short line. */
export function commitOf(id: string, author?: string, message?: string): Commit {
  const line = (text = ''): string | undefined =>
    [...(text.trim().split('\n')[0] ?? '').replaceAll(/[\p{Cc}\p{Bidi_Control}]/gu, ' ').trim()]
      .slice(0, 200)
      .join('') || undefined;
  return { id, author: line(author), subject: line(message) };
}

export const shortId = ({ id }: Commit): string => id.slice(0, id.startsWith('sha256:') ? 19 : 7);

/** Returns a text such as `3f2a91c "Raise the memory limit" by Platform Team`. */
export const describeCommit = (each: Commit): string =>
  [shortId(each), each.subject && `"${each.subject}"`, each.author && `by ${each.author}`].filter(Boolean).join(' ');
