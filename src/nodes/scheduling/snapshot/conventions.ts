// What Kubernetes and its usual companions mean by certain names.
import type { Node, Pod, Taint } from '../../../model/kubernetes/schemas.ts';

export const isSystemNamespace = (namespace = ''): boolean =>
  /^(kube|openshift)-|-system$|^tigera-operator$/.test(namespace);

/** The cluster itself depends on it, as on a network agent, kube-proxy or DNS. */
export const isSystemPod = ({ metadata, spec }: Pod): boolean =>
  isSystemNamespace(metadata.namespace) || /^system-(node|cluster)-critical$/.test(spec.priorityClassName ?? '');

export const isControlPlane = ({ metadata: { labels = {} } }: Node): boolean =>
  'node-role.kubernetes.io/control-plane' in labels || 'node-role.kubernetes.io/master' in labels;

/** A controller sets and removes it, to tell of the node's condition or its coming removal. */
export const isConditionKey = (key: string): boolean =>
  /^node\.(cloudprovider\.)?kubernetes\.io\/|^node\.cluster\.x-k8s\.io\/|^karpenter\.sh\/|ClusterAutoscaler$/.test(key);

/** It comes with Kubernetes, and so is nobody's to declare. */
export const isStandardKey = (key: string): boolean =>
  isConditionKey(key) || /^node-role\.kubernetes\.io\/(control-plane|master)$|^CriticalAddonsOnly$/.test(key);

/** It keeps nodes for some pods only. */
export const isDedicatingTaint = ({ key, effect }: Taint): boolean =>
  effect !== 'PreferNoSchedule' && !isStandardKey(key);

const poolLabels: Record<string, (pool: string) => string> = {
  'karpenter.sh/nodepool': (pool) => `spec.template.spec.taints of the NodePool ${pool}, which replaces its nodes`,
  'kubernetes.azure.com/agentpool': (pool) => `the AKS node pool ${pool} (az aks nodepool update --node-taints)`,
  'cloud.google.com/gke-nodepool': (pool) =>
    `the GKE node pool ${pool} (gcloud container node-pools update --node-taints)`,
  'eks.amazonaws.com/nodegroup': (pool) => `the EKS node group ${pool} (aws eks update-nodegroup-config --taints)`,
};

/** Where the provider that made a node keeps its taints. */
export function taintSourceOf({ metadata: { labels = {}, annotations = {} } }: Node): string | undefined {
  for (const [label, home] of Object.entries(poolLabels)) if (labels[label]) return home(labels[label]);
  const machine = annotations['cluster.x-k8s.io/machine'];
  return machine && `the template of the Cluster API machine ${machine}`;
}
