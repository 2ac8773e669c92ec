// Shows how an addon's manifests would change on one cluster, and tries them there as dry runs.
import pLimit from 'p-limit';
import type { RenderedObject } from '../../../helm/manifest.ts';
import { diffObjects } from '../../../helm/objects/diff/diff.ts';
import { asDeclared } from '../../../helm/objects/diff/live.ts';
import { textMaskerOf } from '../../../helm/objects/diff/mask.ts';
import type { ObjectPair } from '../../../helm/objects/diff/pair.ts';
import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import type { Manifest, ObjectName } from '../../../helm/objects/spec/manifest.ts';
import { sourceAnnotation } from '../../../helm/objects/spec/marks.ts';
import { objectClaim } from '../../../helm/objects/spec/names.ts';
import { liveFieldsOf } from '../../../helm/release/compare/check/cluster-check.ts';
import { dryRunFindings, type PairWrite, tryWrites } from '../../../helm/release/compare/dry-run/writes.ts';
import { digestWithoutName } from '../../../helm/release/compare/group-key.ts';
import { irreversibleOf } from '../../../helm/release/compare/irreversible.ts';
import type { GroupDetail } from '../../../helm/release/compare/request.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { sameJson } from '../../../model/values/digest.ts';
import type { AddonOwner } from '../spec/types.ts';
import { expectedManifestOf } from './observer.ts';

export interface ManifestChange {
  readonly object: ObjectName;
  readonly action: ObjectPair['action'];
  /** The manifest that the addon last gave the cluster, if that is known. */
  readonly before?: Manifest;
  readonly after?: Manifest;
}

const sourceOf = (manifest: Manifest | undefined) => manifest?.metadata.annotations?.[sourceAnnotation];

/** Of an object that came out of a Secret, only the name and the Secret's version are shown. */
function forDisplay(manifest: Manifest): RenderedObject {
  const { apiVersion, kind, metadata } = manifest;
  if (!sourceOf(manifest)) return asDeclared(manifest);
  const annotations = { [sourceAnnotation]: String(sourceOf(manifest)) };
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace, annotations } };
}

function pairOf({ object, action, before, after }: ManifestChange): ObjectPair {
  const [old, next] = [before, after].map((each) => each && forDisplay(each));
  return { key: objectClaim(object), name: object, action, before: old, after: next };
}

/** An object without an earlier manifest is compared with what is live, so that is part of the key. */
export async function manifestsGroupKey(
  { cluster }: AddonOwner,
  changes: readonly ManifestChange[],
  session: KubeSession | undefined,
): Promise<string> {
  const live = await pLimit(8).map(changes, ({ object, action, before, after }) =>
    session && after && !before && action !== 'Create' ? liveFieldsOf(object, forDisplay(after), session) : undefined,
  );
  return digestWithoutName([changes.map(pairOf), live], cluster.name);
}

export async function manifestsDetail(
  owner: AddonOwner,
  changes: readonly ManifestChange[],
  session: KubeSession | undefined,
): Promise<GroupDetail> {
  const changeOf = new Map(changes.map((change) => [objectClaim(change.object), change]));
  const writeOf = ({ key, action }: ObjectPair): PairWrite | undefined => {
    const { before, after } = changeOf.get(key) ?? {};
    // Without the key, only the name of an encrypted object is known.
    if (!after || after.storedManifest) return undefined;
    return {
      ...expectedManifestOf({ manifest: after }, owner),
      previous: before ?? after,
      serverSide: true,
      actionOn: () => action,
    };
  };
  const pairs = changes.map(pairOf);
  const tried = session ? await tryWrites(pairs, writeOf, session) : pairs.map((pair) => ({ pair }));
  const shown = tried.map(({ pair }) => {
    const change = changeOf.get(pair.key);
    if (!change || !(sourceOf(change.before) ?? sourceOf(change.after))) return pair;
    // What the cluster has of such an object is as secret as the object. Only that it is the same may be told.
    const isKept = change.action === 'TakeOver' && sameJson(pair.before ?? null, pair.after);
    return pairOf(isKept ? { ...change, before: change.after } : change);
  });
  const { diff, objects } = diffObjects(shown, {});
  const texts = changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()).flatMap(secretTextsIn);
  const refusals = dryRunFindings(tried, textMaskerOf({ texts })).map((each) => ({
    ...each,
    cluster: owner.cluster.name,
  }));
  const { irreversible, findings } = irreversibleOf('The addon', objects);
  return { diff, objects, irreversible, findings: [...refusals, ...findings] };
}
