import type { KubeClient } from '../../../kube/client/client.ts';
import { Informer } from '../../../kube/watch/informer.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import {
  type CapiCluster,
  type CapiMachine,
  type ControlPlaneObject,
  capiLabels,
  type MachineDeployment,
} from '../../../providers/cluster-api/objects.ts';
import type { Api } from './client.ts';
import { quotaAnnotation } from './create.ts';
import { scale, tend } from './machines.ts';
import { followTopology } from './topology.ts';

/** The real control plane behind a Cluster. */
export interface Host {
  readonly client: KubeClient;
  /** Restarts its programs at that version, unless it has it. */
  upgrade(version: string): Promise<void>;
}

const followUpMs = 200;

/** Plays Cluster API's controllers for the Clusters of one namespace. Machines become simulated nodes. */
export class Controllers {
  readonly #api: Api;
  readonly #hostOf: (cluster: string) => Host | undefined;
  readonly #informers: Informer[];
  readonly #due = new Set<string>();
  readonly #running = new Set<string>();
  readonly #machinesMade = new Map<string, number>();
  #isStopped = false;

  constructor(api: Api, hostOf: (cluster: string) => Host | undefined) {
    this.#api = api;
    this.#hostOf = hostOf;
    this.#informers = (['Cluster', 'KubeadmControlPlane', 'MachineDeployment', 'Machine'] as const).map(
      (kind) =>
        new Informer(api.client, { path: api.path(kind), metadataOnly: true }, (object) => this.#changed(object)),
    );
  }

  async start(): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer.ready()));
    this.#changed(undefined);
  }

  stop(): void {
    this.#isStopped = true;
    for (const informer of this.#informers) informer.stop();
  }

  #changed(object: KubeObject | undefined): void {
    for (const { metadata } of object ? [object] : (this.#informers[0]?.items() ?? []))
      void this.#work(metadata.labels?.[capiLabels.cluster] ?? metadata.name);
  }

  /** One turn at a time for each cluster, and one more if anything has changed meanwhile. */
  async #work(name: string): Promise<void> {
    this.#due.add(name);
    if (this.#running.has(name)) return;
    this.#running.add(name);
    while (this.#due.delete(name) && !this.#isStopped) {
      const needsFollowUp = await this.#reconcile(name).catch((error) => {
        process.stderr.write(`${name}: ${messageOf(error)}\n`);
        return true;
      });
      if (needsFollowUp) setTimeout(() => void this.#work(name), followUpMs).unref();
    }
    this.#running.delete(name);
  }

  async #reconcile(name: string): Promise<boolean> {
    const api = this.#api;
    const host = this.#hostOf(name);
    const cluster = host && (await api.client.find<CapiCluster>(api.path('Cluster', name)));
    if (!host || !cluster || cluster.spec?.paused) return false;
    const own = `${capiLabels.cluster}=${name}`;
    const controlPlane = await api.client.call<ControlPlaneObject>('GET', api.path('KubeadmControlPlane', name));
    const deployments = await api.list<MachineDeployment>('MachineDeployment', own);
    await followTopology(api, { cluster, controlPlane, deployments });
    await this.#runControlPlane(controlPlane, host);
    const yard = {
      api,
      workload: host.client,
      machines: await api.list<CapiMachine>('Machine', own),
      quota: Number(cluster.metadata.annotations?.[quotaAnnotation] ?? Infinity),
      nextName: () => `${name}-node-${this.#machinesMade.set(name, (this.#machinesMade.get(name) ?? 0) + 1).get(name)}`,
    };
    for (const deployment of deployments) await scale(deployment, yard);
    return tend(yard);
  }

  async #runControlPlane(controlPlane: ControlPlaneObject, host: Host): Promise<void> {
    const api = this.#api;
    const { metadata, spec, status } = controlPlane;
    if (
      !spec?.version ||
      (status?.observedGeneration === metadata.generation &&
        (status?.version === spec.version || status?.failureMessage))
    )
      return;
    const counts = (upToDate: number) => api.replicas(controlPlane, { replicas: 1, readyReplicas: 1, upToDate });
    const outcome = await host.upgrade(spec.version).then(
      () => ({ ...counts(1), version: spec.version, failureMessage: null }),
      (error) => ({ ...counts(0), failureMessage: messageOf(error) }),
    );
    await api.setStatus('KubeadmControlPlane', controlPlane, outcome);
  }
}
