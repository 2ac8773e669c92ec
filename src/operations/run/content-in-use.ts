import { resolvedAnnotation } from '../../model/resources/change.ts';
import { isA, type Stored } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { decryptedSecretNamesIn } from '../../model/secrets/decrypted.ts';
import { inlineSecretNamesIn, markerOf } from '../../model/secrets/inline-secret.ts';
import { digestOf } from '../../model/values/digest.ts';
import { contentIfAny } from '../../store/content.ts';
import { manifestsOf } from '../apply/inline-secrets.ts';
import type { Runtime } from '../runtime/runtime.ts';

const digestsIn = (text: string): string[] => [
  ...(text.match(/sha256:[0-9a-f]{64}/g) ?? []),
  ...[...inlineSecretNamesIn(text), ...decryptedSecretNamesIn(text)].map((name) => digestOf(markerOf(name))),
];

const storedValuesFilesIn = (json: string): string[] =>
  json.match(/(?<="storedValuesFiles":")sha256:[0-9a-f]{64}/g) ?? [];

/**
 * Returns every digest in a spec or a resolved revision, and the markers of the inline Secrets there. It errs toward
 * keeping content: some digests, such as fingerprints, name none.
 */
export async function digestsInUse(
  { store, kinds }: Pick<Runtime, 'store' | 'kinds'>,
  resources: readonly Stored[],
): Promise<Set<string>> {
  const revisions = new Set(
    resources.flatMap(
      (each) => (isA(rolloutType, each) ? each.spec.content : each.metadata.annotations?.[resolvedAnnotation]) ?? [],
    ),
  );
  const named = resources.flatMap(({ spec }) => digestsIn(JSON.stringify(spec)));
  // The manifests and values files of a change that has no revision yet may name inline or decrypted Secrets.
  const valuesFiles = resources.flatMap(({ spec }) => storedValuesFilesIn(JSON.stringify(spec)));
  const manifests = resources
    .flatMap((each) => manifestsOf(kinds, each))
    .flatMap(({ stored }) => stored?.content ?? []);
  for (const digest of new Set([...revisions, ...manifests, ...valuesFiles]))
    named.push(digest, ...digestsIn(String(await contentIfAny(store.content, digest))));
  return new Set(named);
}
