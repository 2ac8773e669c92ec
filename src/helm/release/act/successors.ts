import { manifestsFor } from '../../../changes/addon/decide/desired.ts';
import { refersTo } from '../../../changes/addon/spec/claims.ts';
import { type ObjectName, objectNameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type { AddonRequest, AddonTools } from '../../../changes/addon/spec/types.ts';
import { Refused } from '../../../model/reporting/errors.ts';
import { isHook, parseManifest } from '../../manifest.ts';
import { isObjectWantedByOthers } from '../decide/ownership.ts';
import { desiredReleaseFor, renderInputOf } from '../render/desired.ts';

/**
 * Tells whether an object that is about to be deleted has an addon waiting for it. Only rendering shows what a chart
 * has, so the charts of the revisions on their way to this cluster are rendered, at the first question.
 */
export function successorsOf(request: AddonRequest, tools: AddonTools): (object: ObjectName) => Promise<boolean> {
  let coming: Promise<ObjectName[]> | undefined;
  return async (object) => {
    if (isObjectWantedByOthers(request, object)) return true;
    coming ??= comingObjects(request, tools);
    return (await coming).some((declared) => refersTo(declared, object));
  };
}

async function comingObjects(request: AddonRequest, { context, releases, signal }: AddonTools): Promise<ObjectName[]> {
  const { cluster } = request;
  const objects = manifestsFor(request.content, cluster).map(objectNameOf);
  for (const other of request.claimants.filter(({ change }) => change !== request.change)) {
    for (const release of (await other.upcoming())?.releases ?? []) {
      try {
        const rendering = await renderInputOf(
          release,
          await desiredReleaseFor(release, cluster, context.secrets),
          context.content,
        );
        const rendered = parseManifest(await releases.template(rendering, signal)).filter((each) => !isHook(each));
        objects.push(...rendered.map((each) => ({ namespace: release.namespace, ...objectNameOf(each) })));
      } catch (error) {
        // A chart that does not render must not hold up another addon.
        if (error instanceof Refused || signal.aborted) throw error;
      }
    }
  }
  return objects;
}
