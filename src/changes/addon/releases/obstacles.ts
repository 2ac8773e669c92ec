import pLimit from 'p-limit';
import { isHook, type Manifested } from '../../../helm/manifest.ts';
import type { ReleaseName } from '../../../helm/records.ts';
import type { Reach } from '../../../kube/connections.ts';
import { releaseKey } from '../claims.ts';
import { nameOf } from '../manifests/schema.ts';
import { sight } from '../objects/sight.ts';
import type { Sighting } from '../types.ts';

/** Those of a chart's objects that exist and are not the release's, and over which helm therefore refuses to write. */
export async function obstaclesTo(
  release: ReleaseName,
  rendered: readonly Manifested[],
  reach: Reach,
): Promise<Sighting[]> {
  const objects = rendered
    .filter((each) => !isHook(each))
    .map((each) => ({ namespace: release.namespace, ...nameOf(each) }));
  const sightings = await pLimit(8).map(objects, (object) => sight(object, undefined, reach));
  return sightings.filter(
    ({ found }) => found && !(found.marks.release && releaseKey(found.marks.release) === releaseKey(release)),
  );
}
