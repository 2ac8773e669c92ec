import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeSession } from '../../../kube/connections.ts';
import { type KubeObject, namespaces, pathOf } from '../../../model/kubernetes/objects.ts';
import { messageOf } from '../../../model/reporting/errors.ts';

const pollMs = 500;

/**
 * Waits if a write failed only because its namespace is terminating. Returns whether that namespace has gone within the
 * timeout.
 */
export async function waitOutTerminatingNamespace(
  error: unknown,
  timeoutMs: number,
  { kube, signal }: KubeSession,
): Promise<boolean> {
  const [, name] = /in namespace (\S+) because it is being terminated/.exec(messageOf(error)) ?? [];
  const deadline = performance.now() + timeoutMs;
  while (name && performance.now() < deadline) {
    const namespace = await kube.client.find<KubeObject>(pathOf(namespaces, { name }), { signal });
    if (!namespace?.metadata.deletionTimestamp) return true;
    await sleep(pollMs, undefined, { signal });
  }
  return false;
}
