import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import { readResolved } from '../../changes/resolved-revision.ts';
import type { KubernetesTerms } from '../../model/resources/kubernetes-terms.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import type { ContentStore } from '../../store/contract.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { unlessUnreadable } from '../changes/migrate-artifacts.ts';
import type { CachedClient } from '../runtime/cached-client.ts';

/** Returns undefined for a revision without content, such as a withdrawal or the placeholder of a plan. */
export async function termsOfRevision(
  { kubernetesTermsOf }: ChangeKind,
  digest: string | undefined,
  store: ContentStore,
): Promise<KubernetesTerms | undefined> {
  if (!digest || !kubernetesTermsOf) return undefined;
  const { content } = await readResolved(store, digest);
  return content === undefined ? undefined : kubernetesTermsOf(content, store);
}

/** Adds the terms to each Rollout that was stored without them. Call it before any cluster is admitted. */
export async function migrateKubernetesTerms(cachedClient: CachedClient, kinds: readonly ChangeKind[]): Promise<void> {
  for (const { id, rollouts } of cachedClient.cache.views()) {
    for (const [name, { spec }] of rollouts) {
      if (spec.kubernetes) continue;
      const { kind } = parseChangeId(kinds, id);
      const kubernetes = await termsOfRevision(kind, spec.content, cachedClient.store.content).catch(unlessUnreadable);
      if (!kubernetes) continue;
      await retryOnConflict(async () => {
        await cachedClient.settle();
        const stored = rollouts.get(name);
        if (stored) await cachedClient.update(rolloutType, { ...stored, spec: { ...stored.spec, kubernetes } });
      });
    }
  }
}
