import type { KubeSession } from '../../../kube/connections.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { allReferences, revisionInUseReason } from '../decide/istio/references.ts';
import { meshStateOf } from '../decide/istio/switches.ts';
import { meshReleaseRequestOf } from '../decide/release-request.ts';
import { reversedRoute } from '../decide/step.ts';
import { markWaveSent } from '../decide/waves/advance.ts';
import type { MeshAction, MeshCheckpoint, MeshRequest, MeshServices, MigrationRoute } from '../spec/types.ts';
import { readMesh } from './listing.ts';
import { deletePods, sendWave } from './restarts.ts';
import { createDefaultTag, outlivesRelease, repoint } from './tags.ts';

export async function actOnMesh(
  request: MeshRequest,
  action: MeshAction,
  { context, reconciler, signal }: MeshServices,
): Promise<MeshCheckpoint | undefined> {
  const session = { kube: await context.connections.of(request.cluster), signal };
  const { checkpoint = {} } = request;
  const { route } = checkpoint;
  switch (action.verb) {
    case 'resume':
      return undefined;
    case 'unstick':
      return void (await deletePods(action.pods, session));
    case 'wave':
      await sendWave(action, session);
      return markWaveSent(checkpoint);
    case 'defaults':
      if (action.createsTag) await createDefaultTag(action.route, session);
      for (const each of action.switches) await repoint(each, session);
      return undefined;
    case 'helm': {
      if (route && action.action.verb === 'uninstall') await requireUnused(reversedRoute(route), session);
      const releaseRequest = meshReleaseRequestOf(request);
      const releases = releaseRequest && (await reconciler.act(releaseRequest, action.action, signal));
      return releases && { ...checkpoint, releases };
    }
    case 'uninstall': {
      await requireUnused(action.route, session);
      const options = { cluster: request.cluster, timeoutMs: timeoutOf(request), keeps: outlivesRelease };
      return void (await reconciler.uninstallUnmanaged(action.release, options, signal));
    }
  }
}

/**
 * Throws if anything still uses the revision. helm takes no precondition, so the cluster is read once more, past the
 * watches, just before.
 */
async function requireUnused(route: MigrationRoute, { kube, signal }: KubeSession): Promise<void> {
  const mesh = await readMesh(kube.client, [], signal);
  const use = revisionInUseReason(route.from, allReferences(meshStateOf(mesh), route));
  if (use) throw new Error(use.message);
}
