import pLimit from 'p-limit';
import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import { nameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type { Sighting } from '../../../changes/addon/spec/types.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { isHook, type Manifested } from '../../manifest.ts';
import { sight } from '../../objects/read.ts';
import type { ReleaseName } from '../../storage/records.ts';

/** Those of a chart's objects that exist and are not the release's, and over which helm therefore refuses to write. */
export async function obstaclesTo(
  release: ReleaseName,
  rendered: readonly Manifested[],
  reach: KubeSession,
): Promise<Sighting[]> {
  const objects = rendered
    .filter((each) => !isHook(each))
    .map((each) => ({ namespace: release.namespace, ...nameOf(each) }));
  const sightings = await pLimit(8).map(objects, (object) => sight(object, undefined, reach));
  return sightings.filter(
    ({ found }) => found && !(found.marks.release && releaseKey(found.marks.release) === releaseKey(release)),
  );
}
