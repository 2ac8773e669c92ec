import { setTimeout as sleep } from 'node:timers/promises';
import { type ApiResource, type KubeObject, pathOf, persistentVolumeClaims } from '../../model/kubernetes/objects.ts';
import { hasStatus, type KubeClient } from '../client/client.ts';

export type StatefulSet = KubeObject<
  {
    replicas?: number | null;
    ordinals?: { start?: number };
    volumeClaimTemplates?: { metadata?: { name?: string } }[] | null;
    persistentVolumeClaimRetentionPolicy?: { whenDeleted?: string; whenScaled?: string } | null;
  },
  { observedGeneration?: number }
>;

export const statefulSets: ApiResource = { apiVersion: 'apps/v1', plural: 'statefulsets' };

export const isStatefulSet = (object: KubeObject): object is StatefulSet =>
  object.apiVersion === statefulSets.apiVersion && object.kind === 'StatefulSet';

export const deletesClaims = ({ spec }: StatefulSet, when: 'whenDeleted' | 'whenScaled'): boolean =>
  spec?.persistentVolumeClaimRetentionPolicy?.[when] === 'Delete' && Boolean(spec.volumeClaimTemplates?.length);

/** Returns the claims that the StatefulSet controller would delete if `desired` replaced `live`. */
export function claimsLostByScaling(live: StatefulSet, desired: StatefulSet): string[] {
  const spec = { ...live.spec, ordinals: undefined, ...desired.spec };
  if (!deletesClaims({ ...live, spec }, 'whenScaled')) return [];
  const [had, has] = [live.spec?.replicas ?? 1, spec.replicas ?? live.spec?.replicas ?? 1];
  const [oldStart, newStart] = [live.spec?.ordinals?.start ?? 0, spec.ordinals?.start ?? 0];
  return Array.from({ length: had }, (_, index) => oldStart + index)
    .filter((ordinal) => ordinal < newStart || ordinal >= newStart + has)
    .flatMap((ordinal) =>
      (live.spec?.volumeClaimTemplates ?? []).map(
        ({ metadata }) => `${metadata?.name}-${live.metadata.name}-${ordinal}`,
      ),
    );
}

const contentType = 'application/merge-patch+json';
const controllerTimeoutMs = 15_000;

/**
 * Frees the claims of a StatefulSet that is about to be deleted, so that the garbage collector leaves them. The
 * policy is changed first, or the controller would make the set their owner again. The references are then removed
 * here, because the controller does that only for claims that have a pod.
 */
export async function retainClaims(client: KubeClient, set: StatefulSet, signal: AbortSignal): Promise<void> {
  const { namespace, uid } = set.metadata;
  const path = pathOf(statefulSets, set.metadata);
  const ownedClaims = async (): Promise<KubeObject[]> => {
    const options = { metadataOnly: true, signal };
    const { items } = await client.list<KubeObject>(pathOf(persistentVolumeClaims, { namespace }), options);
    return items.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  };
  // Without the right to list claims, this throws while the policy still shows that they are at risk.
  await ownedClaims();

  const policy = { whenDeleted: 'Retain', whenScaled: 'Retain' };
  const body = { metadata: { uid }, spec: { persistentVolumeClaimRetentionPolicy: policy } };
  const { metadata } = await client.call<StatefulSet>('PATCH', path, { body, contentType, signal });
  // A controller that is down, or this far behind, has no work in flight that began with the old policy.
  for (const deadline = performance.now() + controllerTimeoutMs; performance.now() < deadline; ) {
    const current = await client.find<StatefulSet>(path, { signal });
    if (!current || (current.status?.observedGeneration ?? 0) >= (metadata.generation ?? 0)) break;
    await sleep(100, undefined, { signal });
  }

  for (const claim of await ownedClaims()) {
    const removal = { metadata: { ownerReferences: [{ $patch: 'delete', uid }] } };
    const options = { body: removal, contentType: 'application/strategic-merge-patch+json', signal };
    await client.call('PATCH', pathOf(persistentVolumeClaims, claim.metadata), options).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
}
