import { Refused } from '../../../model/reporting/errors.ts';
import { isHook, parseManifest } from '../../manifest.ts';
import { type ObjectName, objectNameOf } from '../../objects/spec/manifest.ts';
import { refersTo } from '../../objects/spec/names.ts';
import { isObjectWantedByOthers, otherClaimants } from '../decide/ownership.ts';
import { desiredReleaseFor, renderInputOf } from '../render/desired.ts';
import type { ReleaseServices } from '../services.ts';
import type { ReleaseRequest } from '../spec/request.ts';

/**
 * Returns a test of whether a change is waiting for an object that is about to be deleted. Only rendering shows what a
 * chart has, so the first call renders the charts of the revisions on their way to this cluster.
 */
export function successorTestOf(
  request: ReleaseRequest,
  services: ReleaseServices,
): (object: ObjectName) => Promise<boolean> {
  let coming: Promise<ObjectName[]> | undefined;
  return async (object) => {
    if (isObjectWantedByOthers(request, object)) return true;
    coming ??= comingObjects(request, services);
    return (await coming).some((declared) => refersTo(declared, object));
  };
}

async function comingObjects(
  request: ReleaseRequest,
  { context, helm, signal }: ReleaseServices,
): Promise<ObjectName[]> {
  const { cluster } = request;
  const objects = (request.ownedObjects?.wanted() ?? []).map(objectNameOf);
  for (const other of otherClaimants(request)) {
    for (const release of await other.upcomingReleases()) {
      try {
        const rendering = await renderInputOf(
          release,
          await desiredReleaseFor(release, cluster, context.secrets),
          context.content,
        );
        const rendered = parseManifest(await helm.template(rendering, signal)).filter((each) => !isHook(each));
        objects.push(...rendered.map((each) => ({ namespace: release.namespace, ...objectNameOf(each) })));
      } catch (error) {
        // A chart that does not render must not hold up another change.
        if (error instanceof Refused || signal.aborted) throw error;
      }
    }
  }
  return objects;
}
