// A new version of a change may take a field out of a CRD and out of its own objects at once. That loses nothing.

import type { KubeSession } from '../../../kube/connections.ts';
import type { RewriteOf } from '../../../kube/crds/losses.ts';
import { parseManifest, type RenderedObject } from '../../manifest.ts';
import { type Manifest, objectNameOf } from '../../objects/spec/manifest.ts';
import { objectClaim } from '../../objects/spec/names.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { readDeployed } from '../../storage/records.ts';
import type { ReleaseOwner } from '../spec/request.ts';

/**
 * Returns a function that finds an object's present and next declaration, among a change's manifests and one of its
 * releases.
 */
export function rewriteLookupOf(
  { ownedObjects }: ReleaseOwner,
  release: (ReleaseName & { templated: readonly RenderedObject[] }) | undefined,
  { kube, signal }: KubeSession,
): RewriteOf {
  const manifestsOf = (which: 'previous' | 'wanted'): Manifest[] => {
    try {
      return ownedObjects?.[which]() ?? [];
    } catch {
      // A cluster may have been relabelled so that an earlier revision no longer renders.
      return [];
    }
  };
  const read = async () => {
    const record = release && (await readDeployed(kube.client, release, signal));

    return {
      before: indexed(manifestsOf('previous'), parseManifest(record?.manifest ?? ''), release?.namespace),
      after: indexed(manifestsOf('wanted'), release?.templated ?? [], release?.namespace),
    };
  };
  let reading: ReturnType<typeof read> | undefined;
  return async (object) => {
    reading ??= read();
    const declared = await reading;
    const claim = objectClaim(objectNameOf({ apiVersion: '', kind: '', ...object }));
    const [before, after] = [declared.before.get(claim), declared.after.get(claim)];
    return before && after && { before, after };
  };
}

/** An object of a chart that names no namespace goes to the release's, unless its kind has none. */
function indexed(manifests: readonly Manifest[], templated: readonly RenderedObject[], namespace: string | undefined) {
  return new Map<string, object>([
    ...[...manifests, ...templated].map((object) => [objectClaim(objectNameOf(object)), object] as const),
    ...templated.map((object) => [objectClaim({ namespace, ...objectNameOf(object) }), object] as const),
  ]);
}
