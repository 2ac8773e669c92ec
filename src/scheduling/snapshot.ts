import type {
  CronJob,
  CsiNode,
  DaemonSet,
  Node,
  ObjectMeta,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Replicated,
  VolumeAttachment,
} from './objects.ts';

/** One cluster at one moment, from its watches, from lists or from a file. Nothing in it may be modified. */
export interface Snapshot {
  readonly nodes: readonly Node[];
  readonly pods: readonly Pod[];
  readonly namespaces: readonly { metadata: ObjectMeta }[];
  readonly budgets: readonly PodDisruptionBudget[];
  readonly deployments: readonly Replicated[];
  readonly replicaSets: readonly Replicated[];
  readonly statefulSets: readonly Replicated[];
  readonly daemonSets: readonly DaemonSet[];
  readonly cronJobs: readonly CronJob[];
  readonly claims: readonly PersistentVolumeClaim[];
  readonly volumes: readonly PersistentVolume[];
  readonly attachments: readonly VolumeAttachment[];
  readonly csiNodes: readonly CsiNode[];
}

export type Part = keyof Snapshot;

export const snapshotKinds: Readonly<Record<Part, { kind: string; apiVersion: string; plural: string }>> = {
  nodes: { kind: 'Node', apiVersion: 'v1', plural: 'nodes' },
  pods: { kind: 'Pod', apiVersion: 'v1', plural: 'pods' },
  namespaces: { kind: 'Namespace', apiVersion: 'v1', plural: 'namespaces' },
  budgets: { kind: 'PodDisruptionBudget', apiVersion: 'policy/v1', plural: 'poddisruptionbudgets' },
  deployments: { kind: 'Deployment', apiVersion: 'apps/v1', plural: 'deployments' },
  replicaSets: { kind: 'ReplicaSet', apiVersion: 'apps/v1', plural: 'replicasets' },
  statefulSets: { kind: 'StatefulSet', apiVersion: 'apps/v1', plural: 'statefulsets' },
  daemonSets: { kind: 'DaemonSet', apiVersion: 'apps/v1', plural: 'daemonsets' },
  cronJobs: { kind: 'CronJob', apiVersion: 'batch/v1', plural: 'cronjobs' },
  claims: { kind: 'PersistentVolumeClaim', apiVersion: 'v1', plural: 'persistentvolumeclaims' },
  volumes: { kind: 'PersistentVolume', apiVersion: 'v1', plural: 'persistentvolumes' },
  attachments: { kind: 'VolumeAttachment', apiVersion: 'storage.k8s.io/v1', plural: 'volumeattachments' },
  csiNodes: { kind: 'CSINode', apiVersion: 'storage.k8s.io/v1', plural: 'csinodes' },
};

export const snapshotParts = Object.keys(snapshotKinds) as Part[];

/** The caller vouches that `itemsOf` gives objects of each part's kind. */
export const assembleSnapshot = (itemsOf: (part: Part) => readonly unknown[]): Snapshot =>
  Object.fromEntries(snapshotParts.map((part) => [part, itemsOf(part)])) as unknown as Snapshot;
