import { hasStatus, type KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { nodes, objectKey, pathOf, pods } from '../kube/objects.ts';
import { toTimestamp } from '../model/resource.ts';
import { fateOf, type Pod, statusOf } from './pod-status.ts';

const mergePatch = 'application/merge-patch+json';

/** What a node has besides, or in place of, the usual. */
export interface NodeTraits {
  readonly labels?: Record<string, string>;
  readonly capacity?: Record<string, string>;
  readonly taints?: readonly object[];
}

export async function addNode(client: KubeClient, name: string, traits: NodeTraits = {}): Promise<void> {
  const { gitVersion } = await client.call<{ gitVersion: string }>('GET', '/version');
  const capacity = { cpu: '32', memory: '128Gi', 'ephemeral-storage': '500Gi', pods: '250', ...traits.capacity };
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    ...traits.labels,
  };
  const status = {
    capacity,
    allocatable: capacity,
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    nodeInfo: { kubeletVersion: gitVersion, operatingSystem: 'linux', architecture: 'amd64' },
    conditions: [
      { type: 'Ready', status: 'True', reason: 'KubeletReady', lastTransitionTime: toTimestamp(Date.now()) },
    ],
  };
  await client.call('POST', pathOf(nodes), {
    body: { apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, status },
  });
  // Admission adds the not-ready taint, and the controller that would take it off is not running.
  await client.call('PATCH', pathOf(nodes, { name }), {
    body: { spec: { taints: traits.taints ?? null } },
    contentType: mergePatch,
  });
}

/** Plays the kubelet of every node in a cluster: reports on the pods bound to them, and lets deleted ones go. */
export class Kubelets {
  readonly #client: KubeClient;
  readonly #pods: Informer<Pod>;
  readonly #timers = new Map<string, NodeJS.Timeout>();

  constructor(client: KubeClient) {
    this.#client = client;
    this.#pods = new Informer(client, { path: pathOf(pods) }, (pod) => {
      for (const { metadata } of pod ? [pod] : this.#pods.items()) this.#tendAt(metadata, 0);
    });
  }

  start(): Promise<void> {
    return this.#pods.ready();
  }

  #tendAt(name: Pod['metadata'], time: number): void {
    const key = objectKey(name);
    clearTimeout(this.#timers.get(key));
    const tend = (): void => {
      this.#timers.delete(key);
      // A conflict or a missing pod means that the watch has news, which brings the pod here again.
      this.#tend(name).catch((error) => hasStatus(error, 404, 409) || this.#tendAt(name, Date.now() + 1000));
    };
    this.#timers.set(key, setTimeout(tend, Math.max(0, time - Date.now())));
  }

  async #tend(name: Pod['metadata']): Promise<void> {
    const pod = this.#pods.get(name);
    if (!pod?.spec?.nodeName) return;
    const { uid, resourceVersion, deletionTimestamp } = pod.metadata;
    const path = pathOf(pods, pod.metadata);
    const { phase, startTime = toTimestamp(Date.now()), conditions } = pod.status ?? {};
    const hasEnded = phase === 'Succeeded' || phase === 'Failed';
    if (deletionTimestamp) {
      await this.#client.call('DELETE', path, { body: { gracePeriodSeconds: 0, preconditions: { uid } } });
      return;
    }
    const fate = fateOf(pod, Date.parse(startTime), Date.now());
    const isReady = conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
    if (fate.changesAt) this.#tendAt(name, fate.changesAt);
    if (hasEnded || (phase === fate.phase && isReady === fate.ready)) return;
    const body = { metadata: { resourceVersion }, status: statusOf(pod, fate, startTime, toTimestamp(Date.now())) };
    await this.#client.call('PATCH', `${path}/status`, { body, contentType: mergePatch });
  }
}
