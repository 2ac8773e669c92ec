import type { z } from 'zod';
import * as objects from './objects.ts';

export const kind = <Schema extends z.ZodType>(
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
  nodes: kind('v1', 'Node', objects.node, false),
  pods: kind('v1', 'Pod', objects.pod),
  namespaces: kind('v1', 'Namespace', objects.namespace, false),
  budgets: kind('policy/v1', 'PodDisruptionBudget', objects.podDisruptionBudget),
  deployments: kind('apps/v1', 'Deployment', objects.replicated),
  replicaSets: kind('apps/v1', 'ReplicaSet', objects.replicated),
  statefulSets: kind('apps/v1', 'StatefulSet', objects.replicated),
  daemonSets: kind('apps/v1', 'DaemonSet', objects.daemonSet),
  cronJobs: kind('batch/v1', 'CronJob', objects.cronJob),
  claims: kind('v1', 'PersistentVolumeClaim', objects.persistentVolumeClaim),
  volumes: kind('v1', 'PersistentVolume', objects.persistentVolume, false),
  attachments: kind('storage.k8s.io/v1', 'VolumeAttachment', objects.volumeAttachment, false),
  csiNodes: kind('storage.k8s.io/v1', 'CSINode', objects.csiNode, false),
};

export type Part = keyof typeof snapshotKinds;

/** One cluster at one moment, from its watches, from lists or from a file. Nothing in it may be modified. */
export type Snapshot = { readonly [Each in Part]: readonly z.infer<(typeof snapshotKinds)[Each]['schema']>[] };

export const snapshotParts = Object.keys(snapshotKinds) as Part[];

/** The caller vouches that `itemsOf` gives objects of each part's kind. */
export const assembleSnapshot = (itemsOf: (part: Part) => readonly unknown[]): Snapshot =>
  Object.fromEntries(snapshotParts.map((part) => [part, itemsOf(part)])) as Snapshot;
