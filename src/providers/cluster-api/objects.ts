import type { ApiResource, KubeCondition, KubeObject } from '../../model/kubernetes/objects.ts';

// These are the fields of Cluster API that Sluice reads, in v1beta2 and v1beta1 at once. Objects are never rebuilt from
// these.

export const capiGroup = 'cluster.x-k8s.io';
export type ApiVersion = 'v1beta2' | 'v1beta1';

export const capiResource = (version: ApiVersion, plural: string): ApiResource => ({
  apiVersion: `${capiGroup}/${version}`,
  plural,
});

export const capiLabels = {
  cluster: `${capiGroup}/cluster-name`,
  deployment: `${capiGroup}/deployment-name`,
  topologyEntry: `topology.${capiGroup}/deployment-name`,
  imageFamily: 'sluice.dev/image-family',
  imageVersion: 'sluice.dev/kubernetes-version',
} as const;

export const capiAnnotations = {
  min: `${capiGroup}/cluster-api-autoscaler-node-group-min-size`,
  max: `${capiGroup}/cluster-api-autoscaler-node-group-max-size`,
  defer: `topology.${capiGroup}/defer-upgrade`,
  hold: `topology.${capiGroup}/hold-upgrade-sequence`,
  versions: 'sluice.dev/versions',
  logicalName: 'sluice.dev/pool',
  replaces: 'sluice.dev/replaces',
  savedBounds: 'sluice.dev/autoscaling',
} as const;

/** Sluice gives the `defer` annotation this value, to tell its own from a user's. */
export const deferredBySluice = 'sluice';

export interface LabelsAndAnnotations {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** v1beta2 has `apiGroup`, and v1beta1 `apiVersion`. */
export interface CapiReference {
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
export interface RolloutFields {
  replicas?: number;
  rollout?: { strategy?: Strategy };
  strategy?: Strategy;
}

export interface TopologyEntry extends RolloutFields {
  name: string;
  metadata?: LabelsAndAnnotations;
}

export interface Topology {
  version: string;
  class?: string;
  classNamespace?: string;
  classRef?: { name: string; namespace?: string };
  workers?: { machineDeployments?: TopologyEntry[]; machinePools?: { name: string }[] };
}

export type CapiCluster = KubeObject<{ paused?: boolean; controlPlaneRef?: CapiReference; topology?: Topology }>;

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
    machineTemplate?: { infrastructureRef?: CapiReference; spec?: { infrastructureRef?: CapiReference } };
  },
  ReplicaStatus & { version?: string }
>;

export interface MachineSpec {
  version?: string;
  infrastructureRef?: CapiReference;
}

export type MachineDeployment = KubeObject<
  RolloutFields & {
    selector: { matchLabels?: Record<string, string> };
    template: { metadata?: LabelsAndAnnotations; spec: MachineSpec };
  },
  ReplicaStatus
>;

export type CapiMachine = KubeObject<
  MachineSpec,
  { nodeRef?: { name: string }; phase?: string; failureMessage?: string; conditions?: KubeCondition[] }
>;

export type MachineTemplate = KubeObject & { metadata: { creationTimestamp?: string } };

export const entriesOf = (cluster: CapiCluster): TopologyEntry[] =>
  cluster.spec?.topology?.workers?.machineDeployments ?? [];

/** Returns whether every replica is up to date and ready, according to a status that describes the newest spec. */
export function isRolledOut({ metadata, spec, status }: KubeObject<{ replicas?: number }, ReplicaStatus>): boolean {
  const { replicas = 0, readyReplicas = 0, upToDateReplicas, updatedReplicas = 0, observedGeneration } = status ?? {};
  if (!status || (observedGeneration ?? Infinity) < (metadata.generation ?? 0)) return false;
  // A managed control plane has no replicas.
  if (spec?.replicas === undefined) return true;
  return [replicas, readyReplicas, upToDateReplicas ?? updatedReplicas].every((count) => count === spec.replicas);
}
