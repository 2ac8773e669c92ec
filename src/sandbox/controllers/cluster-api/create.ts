import { capiAnnotations, capiLabels, type LabelsAndAnnotations } from '../../../providers/cluster-api/objects.ts';
import type { CapiClient } from './client.ts';

/**
 * This annotation on a Cluster limits how many machines it may have. Further machines are refused, as a cloud would
 * refuse them.
 */
export const quotaAnnotation = 'sandbox.sluice.dev/node-quota';

/** Cluster API passes labels of this domain on to the nodes. */
export const poolLabel = 'node.cluster.x-k8s.io/pool';

export interface MachineDeploymentOptions {
  readonly name: string;
  readonly cluster: string;
  readonly version: string;
  readonly replicas?: number;
  /** The labels and annotations of the MachineDeployment itself. */
  readonly metadata?: LabelsAndAnnotations;
  /** The labels of the Machines. */
  readonly labels?: Record<string, string>;
  /** The name of the SandboxMachineTemplate. */
  readonly template?: string;
}

export function createMachineDeployment(
  api: CapiClient,
  {
    name,
    cluster,
    version,
    replicas = 1,
    metadata,
    labels: machineLabels,
    template = 'default',
  }: MachineDeploymentOptions,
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
    { name, labels: { ...metadata?.labels, ...matchLabels }, annotations: metadata?.annotations },
    {
      clusterName: cluster,
      replicas,
      selector: { matchLabels },
      template: { metadata: { labels: { ...machineLabels, ...matchLabels } }, spec: machine },
    },
  );
}

export interface CapiClusterOptions {
  readonly name: string;
  readonly version: string;
  /** The Kubernetes versions that the cluster may run. */
  readonly offered?: readonly string[];
  readonly nodeQuota?: number;
  readonly topology?: object;
}

/** Creates a Cluster and its KubeadmControlPlane, without workers. */
export async function createCluster(
  api: CapiClient,
  { name, version, offered, nodeQuota, topology }: CapiClusterOptions,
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
