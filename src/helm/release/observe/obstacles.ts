import pLimit from 'p-limit';
import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import { objectNameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type { ObservedObject } from '../../../changes/addon/spec/types.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { isHook, type RenderedObject } from '../../manifest.ts';
import { observeObject } from '../../objects/read.ts';
import type { ReleaseName } from '../../storage/records.ts';

/** Those of a chart's objects that exist and are not the release's, and over which helm therefore refuses to write. */
export async function obstaclesTo(
  release: ReleaseName,
  rendered: readonly RenderedObject[],
  reach: KubeSession,
): Promise<ObservedObject[]> {
  const objects = rendered
    .filter((each) => !isHook(each))
    .map((each) => ({ namespace: release.namespace, ...objectNameOf(each) }));
  const observedObjects = await pLimit(8).map(objects, (object) => observeObject(object, undefined, reach));
  return observedObjects.filter(
    ({ found }) => found && !(found.marks.release && releaseKey(found.marks.release) === releaseKey(release)),
  );
}
