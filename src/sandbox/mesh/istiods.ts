import { hasStatus, type KubeClient } from '../../kube/client.ts';
import { Informer, type Source } from '../../kube/informer.ts';
import {
  type ApiResource,
  customResourceDefinitions,
  type KubeObject,
  namespaces,
  pathOf,
  pods,
} from '../../kube/objects.ts';
import { messageOf } from '../../model/errors.ts';
import type { ClusterNetwork } from '../network.ts';
import { deploymentOf, type Gateway, isIstios, ownerOf } from './gateways.ts';
import {
  deployments,
  gateways,
  type Istiod,
  injectors,
  istiodsAmong,
  type Pod,
  revisionKey,
  validators,
  type WebhookConfiguration,
} from './objects.ts';
import { settingsOf } from './settings.ts';
import { Webhooks } from './webhooks.ts';

const retryMs = 500;

/** Plays every istiod of a cluster. Until one of Istio's webhooks appears there, that takes one idle watch. */
export class Istiods {
  readonly #client: KubeClient;
  readonly #webhooks: Webhooks;
  readonly #informers = new Map<string, Informer>();
  #isDue = false;
  #isWorking = false;

  constructor(client: KubeClient, network: ClusterNetwork) {
    this.#client = client;
    this.#webhooks = new Webhooks(client);
    network.serve(this.#webhooks.route);
  }

  /** One turn at a time, and one more if anything has changed meanwhile. */
  async work(): Promise<void> {
    this.#isDue = true;
    if (this.#isWorking) return;
    this.#isWorking = true;
    while (this.#isDue) {
      this.#isDue = false;
      await this.#reconcile().catch((error) => this.#retry(error));
    }
    this.#isWorking = false;
  }

  #retry(error: unknown): void {
    if (!hasStatus(error, 404, 409)) process.stderr.write(`istiod: ${messageOf(error)}\n`);
    setTimeout(() => void this.work(), retryMs).unref();
  }

  /** Starts the watch when it is first needed. */
  async #watched<Item extends KubeObject>(resource: ApiResource, source: Omit<Source, 'path'> = {}): Promise<Item[]> {
    const path = pathOf(resource);
    const informer = this.#informers.get(path) ?? new Informer(this.#client, { path, ...source }, () => this.work());
    this.#informers.set(path, informer);
    await informer.ready();
    return informer.items() as Item[];
  }

  async #reconcile(): Promise<void> {
    const mutating = await this.#watched<WebhookConfiguration>(injectors, { labelSelector: revisionKey });
    if (mutating.length === 0) return;
    const validating = await this.#watched<WebhookConfiguration>(validators, { labelSelector: revisionKey });
    const running = istiodsAmong(await this.#watched<Pod>(pods, { labelSelector: 'app=istiod' }));
    const istiodOf = (wanted: string | undefined) => running.find(({ revision }) => revision === wanted);
    const isServed = ({ metadata }: KubeObject) => istiodOf(metadata.labels?.[revisionKey]) !== undefined;
    for (const each of mutating.filter(isServed)) await this.#patch(injectors, each);
    for (const each of validating.filter(isServed)) await this.#patch(validators, each, 'Fail');

    const defaultValidator = validating.find(({ metadata }) => metadata.name === 'istiod-default-validator');
    for (const gateway of await this.#gateways()) {
      const all = await this.#watched(namespaces, { metadataOnly: true });
      const namespace = all.find(({ metadata }) => metadata.name === gateway.metadata.namespace);
      const istiod = istiodOf(ownerOf(gateway, { namespace, injectors: mutating, defaultValidator }));
      if (istiod && !namespace?.metadata.deletionTimestamp)
        await this.#deploy(gateway, istiod).catch((error) => this.#retry(error));
    }
  }

  /** istiod puts its CA into the webhooks labelled with its revision, and closes a validator that shipped open. */
  async #patch(resource: ApiResource, { metadata, webhooks = [] }: WebhookConfiguration, policy?: 'Fail') {
    const patches = [];
    for (const { name, clientConfig, failurePolicy } of webhooks) {
      const caBundle = clientConfig.service && (await this.#webhooks.caBundle(clientConfig.service.namespace));
      if (caBundle && (caBundle !== clientConfig.caBundle || (policy && policy !== failurePolicy)))
        patches.push({ name, clientConfig: { caBundle }, failurePolicy: policy });
    }
    if (patches.length === 0) return;
    await this.#client.call('PATCH', pathOf(resource, metadata), {
      body: { metadata: { resourceVersion: metadata.resourceVersion }, webhooks: patches },
      contentType: 'application/strategic-merge-patch+json',
      query: { fieldManager: 'pilot-discovery' },
    });
  }

  async #gateways(): Promise<Gateway[]> {
    const fieldSelector = 'metadata.name=gateways.gateway.networking.k8s.io';
    const defined = await this.#watched(customResourceDefinitions, { fieldSelector, metadataOnly: true });
    if (defined.length > 0) return (await this.#watched<Gateway>(gateways)).filter(isIstios);
    this.#informers.get(pathOf(gateways))?.stop();
    this.#informers.delete(pathOf(gateways));
    return [];
  }

  async #deploy(gateway: Gateway, istiod: Istiod): Promise<void> {
    const deployment = deploymentOf(gateway, await settingsOf(this.#client, istiod));
    const manager = 'istio.io/gateway-controller';
    await this.#client.apply(pathOf(deployments, deployment.metadata), deployment, undefined, { manager });
  }
}
