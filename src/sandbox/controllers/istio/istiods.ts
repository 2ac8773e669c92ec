import type { KubeClient } from '../../../kube/client/client.ts';
import {
  type ApiResource,
  customResourceDefinitions,
  type KubeObject,
  namespaces,
  pathOf,
  pods,
} from '../../../model/kubernetes/objects.ts';
import type { ClusterNetwork } from '../../control-plane/network.ts';
import { SimulatedController } from '../simulated-controller.ts';
import { deploymentOf, type Gateway, isIstios, ownerOf } from './gateways.ts';
import { settingsOf } from './injector-settings.ts';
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
import { Webhooks } from './webhooks.ts';

/** Plays every istiod of a cluster. Until one of Istio's webhooks appears there, that takes one idle watch. */
export class Istiods extends SimulatedController {
  readonly #webhooks: Webhooks;

  constructor(client: KubeClient, network: ClusterNetwork) {
    super('istiod', client);
    this.#webhooks = new Webhooks(client);
    network.serve(this.#webhooks.route);
  }

  protected async reconcile(): Promise<void> {
    const mutating = await this.watched<WebhookConfiguration>(injectors, { labelSelector: revisionKey });
    if (mutating.length === 0) return;
    const validating = await this.watched<WebhookConfiguration>(validators, { labelSelector: revisionKey });
    const running = istiodsAmong(await this.watched<Pod>(pods, { labelSelector: 'app=istiod' }));
    const istiodOf = (wanted: string | undefined) => running.find(({ revision }) => revision === wanted);
    const isServed = ({ metadata }: KubeObject) => istiodOf(metadata.labels?.[revisionKey]) !== undefined;
    for (const each of mutating.filter(isServed)) await this.#patch(injectors, each);
    for (const each of validating.filter(isServed)) await this.#patch(validators, each, 'Fail');

    const defaultValidator = validating.find(({ metadata }) => metadata.name === 'istiod-default-validator');
    for (const gateway of await this.#gateways()) {
      const all = await this.watched(namespaces, { metadataOnly: true });
      const namespace = all.find(({ metadata }) => metadata.name === gateway.metadata.namespace);
      const istiod = istiodOf(ownerOf(gateway, { namespace, injectors: mutating, defaultValidator }));
      if (istiod && !namespace?.metadata.deletionTimestamp)
        await this.#deploy(gateway, istiod).catch((error) => this.retry(error));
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
    await this.client.call('PATCH', pathOf(resource, metadata), {
      body: { metadata: { resourceVersion: metadata.resourceVersion }, webhooks: patches },
      contentType: 'application/strategic-merge-patch+json',
      query: { fieldManager: 'pilot-discovery' },
    });
  }

  async #gateways(): Promise<Gateway[]> {
    const fieldSelector = 'metadata.name=gateways.gateway.networking.k8s.io';
    const defined = await this.watched(customResourceDefinitions, { fieldSelector, metadataOnly: true });
    if (defined.length > 0) return (await this.watched<Gateway>(gateways)).filter(isIstios);
    this.unwatch(gateways);
    return [];
  }

  async #deploy(gateway: Gateway, istiod: Istiod): Promise<void> {
    const deployment = deploymentOf(gateway, await settingsOf(this.client, istiod));
    const manager = 'istio.io/gateway-controller';
    await this.client.apply(pathOf(deployments, deployment.metadata), deployment, undefined, { manager });
  }
}
