import { type ChangeKind, parseChangeId } from '../../changes/kind.ts';
import { readResolved } from '../../changes/resolved-revision.ts';
import { ApiError } from '../../kube/client/client.ts';
import { Unreachable } from '../../model/reporting/errors.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { CachedClient } from '../runtime/cached-client.ts';

/**
 * Lists the artifacts in each Rollout that was stored in format 1, which had none. Call it before any rollout is
 * advanced, or a tier could be promoted to a version that failed in the tier before it.
 */
export async function migrateArtifacts(cachedClient: CachedClient, kinds: readonly ChangeKind[]): Promise<void> {
  for (const { id, rollouts } of cachedClient.cache.views()) {
    for (const [name, { spec }] of rollouts) {
      if (spec.artifacts || !spec.content) continue;
      const { artifactsOf } = parseChangeId(kinds, id).kind;
      const resolved =
        artifactsOf && (await readResolved(cachedClient.store.content, spec.content).catch(unlessUnreadable));
      if (!resolved) continue;
      await retryOnConflict(async () => {
        await cachedClient.settle();
        const stored = rollouts.get(name);
        const artifacts = artifactsOf(resolved.content);
        if (stored) await cachedClient.update(rolloutType, { ...stored, spec: { ...stored.spec, artifacts } });
      });
    }
  }
}

/** Missing or damaged content is reported by the Deliveries that need it, and must not keep the controller from starting. */
export function unlessUnreadable(error: unknown): undefined {
  if (error instanceof Unreachable || error instanceof ApiError) throw error;
}
