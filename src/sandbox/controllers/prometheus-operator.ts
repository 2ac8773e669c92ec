import type { KubeClient } from '../../kube/client/client.ts';
import { statefulSets } from '../../kube/deletion/stateful-sets.ts';
import { isReadyAndNotTerminating, type PodWithStatus } from '../../kube/health/decide/pods.ts';
import {
  customResourceDefinitions,
  type KubeCondition,
  type KubeObject,
  pathOf,
  pods,
} from '../../model/kubernetes/objects.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import { SimulatedController } from './simulated-controller.ts';

/** A Prometheus, an Alertmanager or a ThanosRuler. */
type MonitoringResource = KubeObject<{ image?: string; replicas?: number }, { conditions?: KubeCondition[] }>;
type StatefulSetWithStatus = KubeObject<unknown, { observedGeneration?: number; readyReplicas?: number }>;

const apiVersion = 'monitoring.coreos.com/v1';
const manager = 'prometheus-operator';

/** The operator names a StatefulSet after the resource that owns it, with the kind's prefix. */
const kinds = [
  { kind: 'Prometheus', plural: 'prometheuses', prefix: 'prometheus' },
  { kind: 'Alertmanager', plural: 'alertmanagers', prefix: 'alertmanager' },
  { kind: 'ThanosRuler', plural: 'thanosrulers', prefix: 'thanos-ruler' },
];

type MonitoringKind = (typeof kinds)[number];

function statefulSetOf(
  { kind, prefix }: MonitoringKind,
  { metadata: { name, namespace, uid }, spec }: MonitoringResource,
) {
  const labels = {
    'app.kubernetes.io/name': prefix,
    'app.kubernetes.io/instance': name,
    'app.kubernetes.io/managed-by': manager,
  };
  return {
    apiVersion: statefulSets.apiVersion,
    kind: 'StatefulSet',
    metadata: { name: `${prefix}-${name}`, namespace, labels, ownerReferences: [{ apiVersion, kind, name, uid }] },
    spec: {
      replicas: spec?.replicas ?? 1,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: prefix, image: spec?.image ?? prefix }] } },
    },
  };
}

function availability(ready: number, wanted: number): Pick<KubeCondition, 'status' | 'reason'> {
  if (ready >= wanted) return { status: 'True' };
  return ready > 0 ? { status: 'Degraded', reason: 'SomePodsNotReady' } : { status: 'False', reason: 'NoPodReady' };
}

/** Simulates prometheus-operator while a ready pod has the label that kube-prometheus-stack gives the real operator. */
export class PrometheusOperator extends SimulatedController {
  constructor(client: KubeClient) {
    super(manager, client);
  }

  protected async reconcile(): Promise<void> {
    const operators = await this.watchAndList<PodWithStatus>(pods, {
      labelSelector: `app.kubernetes.io/component=${manager}`,
    });
    if (!operators.some(isReadyAndNotTerminating)) return;
    await this.watchAndList(statefulSets, { labelSelector: `app.kubernetes.io/managed-by=${manager}` });
    const definitions = await this.watchAndList(customResourceDefinitions, { metadataOnly: true });
    for (const each of kinds) {
      const resource = { apiVersion, plural: each.plural };
      const isDefined = definitions.some(({ metadata }) => metadata.name === `${each.plural}.monitoring.coreos.com`);
      if (!isDefined) this.unwatch(resource);
      for (const owner of isDefined ? await this.watchAndList<MonitoringResource>(resource) : [])
        if (!owner.metadata.deletionTimestamp) await this.#reconcileResource(each, owner);
    }
  }

  async #reconcileResource(monitoringKind: MonitoringKind, owner: MonitoringResource): Promise<void> {
    const wanted = statefulSetOf(monitoringKind, owner);
    const path = pathOf(statefulSets, wanted.metadata);
    const { metadata, status } = await this.client.apply<StatefulSetWithStatus>(path, wanted, undefined, { manager });
    if (status?.observedGeneration !== metadata.generation) return;
    const observedGeneration = owner.metadata.generation;
    const conditions = [
      { type: 'Available', ...availability(status?.readyReplicas ?? 0, wanted.spec.replicas), observedGeneration },
      { type: 'Reconciled', status: 'True', observedGeneration },
    ];
    const written = owner.status?.conditions?.map(({ lastTransitionTime: _, ...rest }) => rest);
    if (sameJson(written, conditions)) return;
    const lastTransitionTime = toTimestamp(Date.now());
    // The CRDs require these fields.
    const counts = { paused: false, replicas: wanted.spec.replicas, updatedReplicas: wanted.spec.replicas };
    const availableReplicas = status?.readyReplicas ?? 0;
    const body = {
      status: {
        ...counts,
        availableReplicas,
        unavailableReplicas: Math.max(counts.replicas - availableReplicas, 0),
        conditions: conditions.map((each) => ({ ...each, lastTransitionTime })),
      },
    };
    const ownerPath = pathOf({ apiVersion, plural: monitoringKind.plural }, owner.metadata);
    await this.client.call('PATCH', `${ownerPath}/status`, { body, contentType: 'application/merge-patch+json' });
  }
}
