// These functions turn a cluster's state into the Kubernetes objects that the drivers decide on.
import { meshParts } from '../../../../src/changes/mesh/spec/objects.ts';
import { assembleSnapshot } from '../../../../src/nodes/scheduling/snapshot/snapshot.ts';
import { injector, rev } from '../../mesh/objects.ts';
import { breaksNetwork, deployed } from './cluster.ts';

const namespace = 'shop';
const condition = (type, holds, more) => ({ type, status: holds ? 'True' : 'False', ...more });
const ownedBy = (kind, name) => [{ kind, name, controller: true }];
const containers = [{ name: 'app', image: 'app:1', resources: { requests: { cpu: '100m' } } }];
const restarted = (stamp) => stamp && { 'kubectl.kubernetes.io/restartedAt': stamp };

export const readyPods = ({ pods }, app) => pods.filter((pod) => pod.app === app && pod.isReady).length;

function podOf({ app, name, node, proxy, stamp, isReady, since }, { apps, nodes }) {
  const time = new Date(since).toISOString();
  const nodeName = nodes.find(({ metadata }) => metadata.uid === node)?.metadata.name;
  const scheduled = condition('PodScheduled', node, node ? {} : { reason: 'Unschedulable', message: 'no node fits' });
  return {
    metadata: {
      name,
      namespace,
      uid: name,
      creationTimestamp: time,
      labels: { app, 'pod-template-hash': 'h' },
      annotations: { ...restarted(stamp), ...(proxy && { [rev]: proxy }) },
      ownerReferences: ownedBy('ReplicaSet', `${app}-h`),
    },
    spec: {
      nodeName,
      tolerations: apps[app].tolerations,
      containers: [...containers, ...(proxy ? [{ name: 'istio-proxy' }] : [])],
    },
    status: {
      phase: node ? 'Running' : 'Pending',
      conditions: [scheduled, condition('Ready', isReady, { lastTransitionTime: time })],
    },
  };
}

const deploymentsOf = (state) =>
  Object.entries(state.apps).map(([name, { replicas, stamp, tolerations }]) => ({
    metadata: { name, namespace, uid: name },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name }, annotations: restarted(stamp) },
        spec: { containers, tolerations },
      },
    },
    status: { conditions: [condition('Available', readyPods(state, name) > 0)] },
  }));

/** The budget lets one of the two pods of `web` go, and any pod that is not ready. */
function budgetOf(state) {
  const currentHealthy = readyPods(state, 'web');
  return {
    metadata: {
      name: 'web',
      namespace,
      resourceVersion: state.pods.map(({ name, isReady }) => isReady && name).join(),
    },
    spec: { selector: { matchLabels: { app: 'web' } }, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
    status: { currentHealthy, desiredHealthy: 1, expectedPods: 2, disruptionsAllowed: Math.max(0, currentHealthy - 1) },
  };
}

const networkOf = ({ nodes }) => ({
  metadata: { name: 'network', namespace: 'kube-system' },
  spec: {
    selector: { matchLabels: { app: 'network' } },
    template: { metadata: { labels: { app: 'network' } }, spec: { containers, tolerations: [{ operator: 'Exists' }] } },
  },
  status: { desiredNumberScheduled: nodes.length, numberReady: nodes.filter((node) => !breaksNetwork(node)).length },
});

const workloadsIn = (state) => ({
  namespaces: [{ metadata: { name: namespace, uid: namespace, labels: state.namespaceLabels } }],
  pods: state.pods.map((pod) => podOf(pod, state)),
  deployments: deploymentsOf(state),
});

export function snapshotOf(state) {
  const workloads = workloadsIn(state);
  const replicaSets = workloads.deployments.map(({ metadata: { name }, spec }) => ({
    metadata: { name: `${name}-h`, namespace, ownerReferences: ownedBy('Deployment', name) },
    spec,
  }));
  const parts = {
    ...workloads,
    replicaSets,
    nodes: [...state.nodes],
    budgets: [budgetOf(state)],
    daemonSets: [networkOf(state)],
  };
  return assembleSnapshot((part) => parts[part] ?? []);
}

export function meshOf(state) {
  const injectors = ['old', 'new']
    .filter((each) => deployed(state, `istiod-${each}`))
    .map((revision) => {
      const made = injector(revision);
      const annotations = {
        'meta.helm.sh/release-name': `istiod-${revision}`,
        'meta.helm.sh/release-namespace': 'system',
      };
      return { ...made, metadata: { ...made.metadata, annotations } };
    });
  return {
    ...Object.fromEntries([...meshParts, 'configuration'].map((part) => [part, []])),
    ...workloadsIn(state),
    injectors,
  };
}
