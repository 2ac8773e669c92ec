// Finds out whether an autoscaler controls `replicas` where the field managers do not say so. A scale to zero through
// /scale leaves that field without a manager, and the API server records none for the scalings after it either, be they
// an autoscaler's or kubectl's.

import { hasStatus } from '../../kube/client/client.ts';
import type { KubeSession } from '../../kube/connections.ts';
import { type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import type { Mapping } from '../../model/values/merge.ts';
import { autoscalerManager, fieldOwnersOf, managedFieldsOf, ownersBelow } from './decide/field-managers.ts';

interface Autoscaler {
  readonly spec?: { readonly scaleTargetRef?: { kind?: string; name?: string }; readonly minReplicas?: number };
}

const horizontalPodAutoscalers = { apiVersion: 'autoscaling/v2', plural: 'horizontalpodautoscalers' };
const scaledObjects = { apiVersion: 'keda.sh/v1alpha1', plural: 'scaledobjects' };

/**
 * Returns the object with an autoscaler as a manager of its `replicas`, if one targets it and nobody else is on record.
 * The `writer` does not count, since it becomes the manager of a size that it only left as it was. Never write the
 * result.
 */
export async function withAutoscaler<Live extends KubeObject>(
  live: Live,
  { declared, writer }: { declared: Mapping; writer: string },
  session: KubeSession,
): Promise<Live> {
  const { replicas } = Object(live.spec);
  if (typeof replicas !== 'number' || replicas === (Object(declared.spec).replicas ?? 1)) return live;
  const owners = ownersBelow(ownersBelow(fieldOwnersOf(live, writer), 'spec'), 'replicas');
  if (owners.some(({ isWriter }) => !isWriter) || !(await isAutoscaled(live, replicas, session))) return live;
  const entry = { manager: autoscalerManager, operation: 'Update', fieldsV1: { 'f:spec': { 'f:replicas': {} } } };
  return { ...live, metadata: { ...live.metadata, managedFields: [...managedFieldsOf(live), entry] } };
}

async function isAutoscaled({ kind, metadata }: KubeObject, replicas: number, session: KubeSession): Promise<boolean> {
  const { namespace, name } = metadata;
  const targeting = async (resource: typeof scaledObjects): Promise<Autoscaler[]> => {
    const list = await session.kube.client
      .list<Autoscaler>(pathOf(resource, { namespace }), { signal: session.signal })
      .catch((error) => {
        if (!hasStatus(error, 403, 404)) throw error;
      });
    return (list?.items ?? []).filter(
      ({ spec }) => spec?.scaleTargetRef?.name === name && (spec.scaleTargetRef.kind ?? 'Deployment') === kind,
    );
  };
  // A HorizontalPodAutoscaler does not go below its minimum, so such a zero is someone's way of turning it off.
  const couldHaveScaled = ({ spec }: Autoscaler): boolean => replicas > 0 || spec?.minReplicas === 0;
  return (
    (await targeting(horizontalPodAutoscalers)).some(couldHaveScaled) || (await targeting(scaledObjects)).length > 0
  );
}
