import pLimit from 'p-limit';
import type { KubeSession } from '../../../kube/connections.ts';
import { isHook, type RenderedObject } from '../../manifest.ts';
import { observeObject } from '../../objects/read.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { releaseKey } from '../../spec/release-name.ts';

/** Returns those of a chart's objects that exist and are not the release's. helm refuses to write over them. */
export async function obstaclesTo(
  release: ReleaseName,
  rendered: readonly RenderedObject[],
  session: KubeSession,
): Promise<ObservedObject[]> {
  const objects = rendered
    .filter((each) => !isHook(each))
    .map((each) => ({ namespace: release.namespace, ...objectNameOf(each) }));
  const observedObjects = await pLimit(8).map(objects, (object) => observeObject(object, undefined, session));
  return observedObjects.filter(
    ({ found }) => found && !(found.marks.release && releaseKey(found.marks.release) === releaseKey(release)),
  );
}
