import { capiAnnotations, capiLabels, type LabelsAndAnnotations } from '../../../providers/cluster-api/objects.ts';
import type { Api } from './client.ts';

/** On a Cluster: how many machines it may have. Further ones are refused, as a cloud refuses them. */
export const quotaAnnotation = 'sandbox.sluice.dev/node-quota';

/** Cluster API passes labels of this domain on to the nodes. */
export const poolLabel = 'node.cluster.x-k8s.io/pool';

export interface PoolPlan {
  readonly name: string;
  readonly cluster: string;
  readonly version: string;
  readonly replicas?: number;
  readonly marks?: LabelsAndAnnotations;
  /** For its machines. */
  readonly labels?: Record<string, string>;
  readonly template?: string;
}

export function createDeployment(
  api: Api,
  { name, cluster, version, replicas = 1, marks, labels: own, template = 'default' }: PoolPlan,
) {
  const matchLabels = { [capiLabels.cluster]: cluster, [capiLabels.deployment]: name };
  const machine = {
    clusterName: cluster,
    version,
    bootstrap: { dataSecretName: 'none' },
    infrastructureRef: api.reference('SandboxMachineTemplate', template),
  };
  return api.create(
    'MachineDeployment',
    { name, labels: { ...marks?.labels, ...matchLabels }, annotations: marks?.annotations },
    {
      clusterName: cluster,
      replicas,
      selector: { matchLabels },
      template: { metadata: { labels: { ...own, ...matchLabels } }, spec: machine },
    },
  );
}

export interface ClusterPlan {
  readonly name: string;
  readonly version: string;
  readonly offered?: readonly string[];
  readonly nodeQuota?: number;
  readonly topology?: object;
}

/** A Cluster and its control plane, without workers. */
export async function createCluster(
  api: Api,
  { name, version, offered, nodeQuota, topology }: ClusterPlan,
): Promise<void> {
  const infrastructureRef = api.reference('SandboxMachineTemplate', 'default');
  const machineTemplate = api.version === 'v1beta1' ? { infrastructureRef } : { spec: { infrastructureRef } };
  const kubeadmConfigSpec = api.version === 'v1beta1' ? {} : undefined;
  await api.create(
    'KubeadmControlPlane',
    { name, labels: { [capiLabels.cluster]: name } },
    { version, replicas: 1, machineTemplate, kubeadmConfigSpec },
  );
  await api.create(
    'Cluster',
    { name, annotations: { [capiAnnotations.versions]: offered?.join(), [quotaAnnotation]: nodeQuota?.toString() } },
    { controlPlaneRef: api.reference('KubeadmControlPlane', name), topology },
  );
}
