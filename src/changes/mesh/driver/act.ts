import type { KubeSession } from '../../../kube/connections.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { allReferences, revisionInUseReason } from '../decide/istio/references.ts';
import { meshStateOf } from '../decide/istio/switches.ts';
import { addonJobOf } from '../decide/release-request.ts';
import { reversedRoute } from '../decide/step.ts';
import { markWaveSent } from '../decide/waves/advance.ts';
import type { MeshAction, MeshCheckpoint, MeshRequest, MeshServices, MigrationRoute } from '../spec/types.ts';
import { readMesh } from './listing.ts';
import { deletePods, sendWave } from './restarts.ts';
import { createDefaultTag, outlivesRelease, repoint } from './tags.ts';

export async function actOnMesh(
  request: MeshRequest,
  action: MeshAction,
  { context, addon, signal }: MeshServices,
): Promise<MeshCheckpoint | undefined> {
  const reach = { kube: await context.connections.of(request.cluster), signal };
  const { checkpoint = {} } = request;
  const { route } = checkpoint;
  switch (action.verb) {
    case 'resume':
      return undefined;
    case 'unstick':
      return void (await deletePods(action.pods, reach));
    case 'wave':
      await sendWave(action, reach);
      return markWaveSent(checkpoint);
    case 'defaults':
      if (action.createsTag) await createDefaultTag(action.route, reach);
      for (const each of action.switches) await repoint(each, reach);
      return undefined;
    case 'helm': {
      if (route && action.action.verb === 'uninstall') await requireUnused(reversedRoute(route), reach);
      const addonJob = addonJobOf(request);
      const releases = addonJob && (await addon.act(addonJob, action.action, signal));
      return releases && { ...checkpoint, releases };
    }
    case 'uninstall': {
      await requireUnused(action.route, reach);
      const timeoutMs = timeoutOf(request);
      const spares = async (path: string) => outlivesRelease(path);
      const operation = { client: reach.kube.client, timeoutMs, deleteData: false, spares, serverSide: true, signal };
      return void (await addon.releases.uninstall(action.release, operation));
    }
  }
}

/** helm takes no precondition, so the cluster is read once more, past the watches, just before. */
async function requireUnused(route: MigrationRoute, { kube, signal }: KubeSession): Promise<void> {
  const mesh = await readMesh(kube.client, [], signal);
  const use = revisionInUseReason(route.from, allReferences(meshStateOf(mesh), route));
  if (use) throw new Error(use.message);
}
