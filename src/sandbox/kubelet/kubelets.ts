import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { Informer } from '../../kube/watch/informer.ts';
import { nodes, objectKey, pathOf, pods } from '../../model/kubernetes/objects.ts';
import type { Node } from '../../model/kubernetes/schemas.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { fateOf, type Pod, statusOf } from './pod-status.ts';

const mergePatch = 'application/merge-patch+json';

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

  /** Asked only for a pod to which it matters. */
  async #versionFor({ spec }: Pod): Promise<string | undefined> {
    if (!spec?.containers.some(({ image }) => image.includes('crash-on-'))) return undefined;
    return (await this.#client.find<Node>(pathOf(nodes, { name: spec.nodeName })))?.status?.nodeInfo?.kubeletVersion;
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
    const fate = fateOf(pod, Date.parse(startTime), Date.now(), await this.#versionFor(pod));
    const isReady = conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
    if (fate.changesAt) this.#tendAt(name, fate.changesAt);
    if (hasEnded || (phase === fate.phase && isReady === fate.ready)) return;
    const body = { metadata: { resourceVersion }, status: statusOf(pod, fate, startTime, toTimestamp(Date.now())) };
    await this.#client.call('PATCH', `${path}/status`, { body, contentType: mergePatch });
  }
}
