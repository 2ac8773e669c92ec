import type { z } from 'zod';
import * as objects from '../../../model/kubernetes/schemas.ts';

export const snapshotKind = <Schema extends z.ZodType>(
  apiVersion: string,
  name: string,
  schema: Schema,
  isNamespaced = true,
) => ({
  apiVersion,
  kind: name,
  plural: `${name.toLowerCase()}s`,
  schema,
  isNamespaced,
});

export const snapshotKinds = {
  nodes: snapshotKind('v1', 'Node', objects.node, false),
  pods: snapshotKind('v1', 'Pod', objects.pod),
  namespaces: snapshotKind('v1', 'Namespace', objects.namespace, false),
  budgets: snapshotKind('policy/v1', 'PodDisruptionBudget', objects.podDisruptionBudget),
  deployments: snapshotKind('apps/v1', 'Deployment', objects.replicated),
  replicaSets: snapshotKind('apps/v1', 'ReplicaSet', objects.replicated),
  statefulSets: snapshotKind('apps/v1', 'StatefulSet', objects.replicated),
  daemonSets: snapshotKind('apps/v1', 'DaemonSet', objects.daemonSet),
  cronJobs: snapshotKind('batch/v1', 'CronJob', objects.cronJob),
  claims: snapshotKind('v1', 'PersistentVolumeClaim', objects.persistentVolumeClaim),
  volumes: snapshotKind('v1', 'PersistentVolume', objects.persistentVolume, false),
  attachments: snapshotKind('storage.k8s.io/v1', 'VolumeAttachment', objects.volumeAttachment, false),
  csiNodes: snapshotKind('storage.k8s.io/v1', 'CSINode', objects.csiNode, false),
};

export type SnapshotPart = keyof typeof snapshotKinds;

/** One cluster at one moment, from its watches, from lists or from a file. Nothing in it may be modified. */
export type Snapshot = { readonly [Each in SnapshotPart]: readonly z.infer<(typeof snapshotKinds)[Each]['schema']>[] };

export const snapshotParts = Object.keys(snapshotKinds) as SnapshotPart[];

/** The caller vouches that `itemsOf` gives objects of each part's kind. */
export const assembleSnapshot = (itemsOf: (part: SnapshotPart) => readonly unknown[]): Snapshot =>
  Object.fromEntries(snapshotParts.map((part) => [part, itemsOf(part)])) as Snapshot;
