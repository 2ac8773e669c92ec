import { hasStatus } from '../../../kube/client/client.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { PodName } from '../../../model/kubernetes/health.ts';
import { pathOf, pods } from '../../../model/kubernetes/objects.ts';

/**
 * Deletes the pods, unless they have gone or have been replaced. If Sluice may not delete one, the status asks a person
 * to.
 */
export async function deleteStuckPods(stuck: readonly PodName[], { kube, signal }: KubeSession): Promise<void> {
  for (const pod of stuck) {
    const body = { preconditions: { uid: pod.uid } };
    await kube.client.call('DELETE', pathOf(pods, pod), { body, signal }).catch((error) => {
      if (!hasStatus(error, 403, 404, 409)) throw error;
    });
  }
}
