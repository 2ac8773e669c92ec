import type { ApiResource, KubeCondition, KubeObject } from '../../model/kubernetes/objects.ts';

// The fields of Cluster API that Sluice reads, in v1beta2 and v1beta1 at once. Objects are never rebuilt from these.

export const group = 'cluster.x-k8s.io';
export type ApiVersion = 'v1beta2' | 'v1beta1';

export const resourceOf = (version: ApiVersion, plural: string): ApiResource => ({
  apiVersion: `${group}/${version}`,
  plural,
});

export const labels = {
  cluster: `${group}/cluster-name`,
  deployment: `${group}/deployment-name`,
  topologyEntry: `topology.${group}/deployment-name`,
  imageFamily: 'sluice.dev/image-family',
  imageVersion: 'sluice.dev/kubernetes-version',
} as const;

export const annotations = {
  min: `${group}/cluster-api-autoscaler-node-group-min-size`,
  max: `${group}/cluster-api-autoscaler-node-group-max-size`,
  defer: `topology.${group}/defer-upgrade`,
  hold: `topology.${group}/hold-upgrade-sequence`,
  versions: 'sluice.dev/versions',
  logicalName: 'sluice.dev/pool',
  replaces: 'sluice.dev/replaces',
  frozen: 'sluice.dev/autoscaling',
} as const;

/** The value of `defer` by which Sluice knows its own. */
export const deferredBySluice = 'sluice';

export interface Marks {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** v1beta2 has `apiGroup`, and v1beta1 `apiVersion`. */
export interface Reference {
  apiGroup?: string;
  apiVersion?: string;
  kind: string;
  name: string;
}

export interface Strategy {
  type?: string;
  rollingUpdate?: { maxSurge?: number | string; maxUnavailable?: number | string };
}

/** v1beta2 has `rollout`, and v1beta1 `strategy`. */
export interface Rolled {
  replicas?: number;
  rollout?: { strategy?: Strategy };
  strategy?: Strategy;
}

export interface TopologyEntry extends Rolled {
  name: string;
  metadata?: Marks;
}

export interface Topology {
  version: string;
  class?: string;
  classNamespace?: string;
  classRef?: { name: string; namespace?: string };
  workers?: { machineDeployments?: TopologyEntry[]; machinePools?: { name: string }[] };
}

export type CapiCluster = KubeObject<{ paused?: boolean; controlPlaneRef?: Reference; topology?: Topology }>;

export interface ReplicaStatus {
  observedGeneration?: number;
  replicas?: number;
  readyReplicas?: number;
  upToDateReplicas?: number;
  updatedReplicas?: number;
  failureMessage?: string;
}

export type ControlPlaneObject = KubeObject<
  {
    version?: string;
    replicas?: number;
    machineTemplate?: { infrastructureRef?: Reference; spec?: { infrastructureRef?: Reference } };
  },
  ReplicaStatus & { version?: string }
>;

export interface MachineSpec {
  version?: string;
  infrastructureRef?: Reference;
}

export type MachineDeployment = KubeObject<
  Rolled & { selector: { matchLabels?: Record<string, string> }; template: { metadata?: Marks; spec: MachineSpec } },
  ReplicaStatus
>;

export type Machine = KubeObject<
  MachineSpec,
  { nodeRef?: { name: string }; phase?: string; failureMessage?: string; conditions?: KubeCondition[] }
>;

export type MachineTemplate = KubeObject & { metadata: { creationTimestamp?: string } };

export const entriesOf = (cluster: CapiCluster): TopologyEntry[] =>
  cluster.spec?.topology?.workers?.machineDeployments ?? [];

/** Every replica is of the newest kind and ready, by a status that describes the newest spec. */
export function isSettled({ metadata, spec, status }: KubeObject<{ replicas?: number }, ReplicaStatus>): boolean {
  const { replicas = 0, readyReplicas = 0, upToDateReplicas, updatedReplicas = 0, observedGeneration } = status ?? {};
  if (!status || (observedGeneration ?? Infinity) < (metadata.generation ?? 0)) return false;
  // A managed control plane has no replicas.
  if (spec?.replicas === undefined) return true;
  return [replicas, readyReplicas, upToDateReplicas ?? updatedReplicas].every((count) => count === spec.replicas);
}
