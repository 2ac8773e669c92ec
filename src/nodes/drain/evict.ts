import pLimit from 'p-limit';
import { ApiError, hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { pathOf, pods } from '../../model/kubernetes/objects.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { DrainMemory, Eviction } from './decide/types.ts';

export interface EvictOptions {
  readonly signal: AbortSignal;
  /** The grace period defaults to each pod's own. */
  readonly gracePeriodSeconds?: number;
}

const maxCallsAtOnce = 20;

/**
 * Evicts or deletes the one pod with this UID, so that a successor of the same name is safe. Resolves to the reason for
 * a refusal, or to undefined if the pod is terminating or gone.
 */
export async function evict(
  client: KubeClient,
  { namespace, name, uid, deletes }: Eviction,
  { signal, gracePeriodSeconds }: EvictOptions,
): Promise<string | undefined> {
  const path = pathOf(pods, { namespace, name });
  const deleteOptions = { preconditions: { uid }, gracePeriodSeconds };
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
  try {
    if (deletes) await client.call('DELETE', path, { body: deleteOptions, signal });
    else await client.call('POST', `${path}/eviction`, { body, signal, expects429: true });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A conflict means another UID, or a contended budget; if the pod stays, its eviction is planned again.
    return hasStatus(error, 404, 409) ? undefined : messageOf(error);
  }
}

/** Carries out a plan's evictions, and returns its memory with the refusals noted. */
export async function evictAll(
  client: KubeClient,
  { evictions, memory }: { evictions: readonly Eviction[]; memory: DrainMemory },
  options: EvictOptions,
): Promise<DrainMemory> {
  let noted = memory;
  await pLimit(maxCallsAtOnce).map(evictions, async (eviction) => {
    const refusal = await evict(client, eviction, options);
    if (refusal) noted = withRefusal(noted, eviction, refusal);
  });
  return noted;
}

export function withRefusal(memory: DrainMemory, { uid }: Eviction, refusal: string): DrainMemory {
  const attempt = memory.attempts?.[uid];
  if (!attempt) return memory;
  return { ...memory, attempts: { ...memory.attempts, [uid]: { ...attempt, refusal: refusal.slice(0, 300) } } };
}
