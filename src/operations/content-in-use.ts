import { frozenAnnotation } from '../model/change.ts';
import { isA, type Stored } from '../model/resource.ts';
import { rolloutType } from '../model/rollout.ts';
import { type ContentStore, MissingContent } from '../store/contract.ts';

const digestsIn = (text: string): string[] => text.match(/sha256:[0-9a-f]{64}/g) ?? [];

export const contentIfAny = (content: ContentStore, digest: string): Promise<Buffer | undefined> =>
  content.get(digest).catch((error) => {
    if (!(error instanceof MissingContent)) throw error;
    return undefined;
  });

/**
 * Every digest in a spec or in a frozen revision. That needs no knowledge of any kind of change, and errs toward
 * keeping: some of them, such as fingerprints, name no content at all.
 */
export async function digestsInUse(content: ContentStore, resources: readonly Stored[]): Promise<Set<string>> {
  const frozen = new Set(
    resources.flatMap(
      (each) => (isA(rolloutType, each) ? each.spec.content : each.metadata.annotations?.[frozenAnnotation]) ?? [],
    ),
  );
  const named = resources.flatMap(({ spec }) => digestsIn(JSON.stringify(spec)));
  for (const digest of frozen) named.push(digest, ...digestsIn(String(await contentIfAny(content, digest))));
  return new Set(named);
}
