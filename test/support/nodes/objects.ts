// These functions build Kubernetes objects, with only the fields that the scheduling model reads.
import { assembleSnapshot, snapshotKinds } from '../../../src/nodes/scheduling/snapshot/snapshot.ts';

export const taint = (text) => {
  const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(text);
  return { key, ...(value && { value }), effect };
};

export const node = (name, { labels, taints = [], cpu = '4', annotations, ...spec } = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels }, annotations },
  spec: { taints: taints.map(taint), ...spec },
  status: { allocatable: { cpu, memory: '16Gi', pods: '110' } },
});

const podSpec = ({ cpu = '100m', ...spec }) => ({
  containers: [{ name: 'app', image: 'app:1', resources: { requests: { cpu } } }],
  ...spec,
});

/** `owner` is written Kind/name, and gives the pod its `app` label. */
export function pod(name, nodeName, { owner, namespace = 'shop', ready = true, metadata, ...spec } = {}) {
  const [kind, app] = owner?.split('/') ?? [];
  const ownerReferences = owner && [{ kind, name: app, controller: true }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace, uid: `uid-${name}`, labels: { app: app ?? name }, ownerReferences, ...metadata },
    spec: podSpec({ nodeName, ...spec }),
    status: {
      phase: nodeName ? 'Running' : 'Pending',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    },
  };
}

/** Returns a Deployment, ReplicaSet, StatefulSet, DaemonSet or CronJob. `owner` is written Kind/name. */
export function workload(owner, { namespace = 'shop', replicas, annotations, ...spec } = {}) {
  const [kind, name] = owner.split('/');
  const template = { metadata: { labels: { app: name }, annotations }, spec: podSpec(spec) };
  if (kind !== 'CronJob') {
    const selector = { matchLabels: { app: name } };
    return { apiVersion: 'apps/v1', kind, metadata: { name, namespace }, spec: { replicas, selector, template } };
  }
  return { apiVersion: 'batch/v1', kind, metadata: { name, namespace }, spec: { jobTemplate: { spec: { template } } } };
}

export const budget = (app, { name = app, namespace = 'shop', status, ...spec } = {}) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name, namespace, resourceVersion: status && '1' },
  spec: { selector: { matchLabels: { app } }, ...spec },
  status,
});

export const snapshotOf = (...objects) =>
  assembleSnapshot((part) => objects.flat().filter(({ kind }) => kind === snapshotKinds[part].kind));
