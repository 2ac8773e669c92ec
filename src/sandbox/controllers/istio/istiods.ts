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
import type { PodWithImages } from '../../kubelet/pod.ts';
import { SimulatedController } from '../simulated-controller.ts';
import { type Gateway, gatewayDeploymentOf, hasIstioClass, owningRevisionOf } from './gateways.ts';
import { readInjectorSettings } from './injector-settings.ts';
import {
  deployments,
  gateways,
  type IstiodPod,
  mutatingWebhookConfigurations,
  readyIstiods,
  revisionKey,
  validatingWebhookConfigurations,
  type WebhookConfiguration,
} from './objects.ts';
import { IstiodWebhooks } from './webhooks.ts';

/**
 * Simulates every istiod of a cluster. Until one of Istio's webhooks appears in the cluster, this costs one idle watch.
 */
export class Istiods extends SimulatedController {
  readonly #webhooks: IstiodWebhooks;

  constructor(client: KubeClient, network: ClusterNetwork) {
    super('istiod', client);
    this.#webhooks = new IstiodWebhooks(client);
    network.setRouter(this.#webhooks.route);
  }

  protected async reconcile(): Promise<void> {
    const mutating = await this.watchAndList<WebhookConfiguration>(mutatingWebhookConfigurations, {
      labelSelector: revisionKey,
    });
    if (mutating.length === 0) return;
    const validating = await this.watchAndList<WebhookConfiguration>(validatingWebhookConfigurations, {
      labelSelector: revisionKey,
    });
    const running = readyIstiods(await this.watchAndList<PodWithImages>(pods, { labelSelector: 'app=istiod' }));
    const istiodOf = (wanted: string | undefined) => running.find(({ revision }) => revision === wanted);
    const isServed = ({ metadata }: KubeObject) => istiodOf(metadata.labels?.[revisionKey]) !== undefined;
    for (const each of mutating.filter(isServed)) await this.#patchWebhooks(mutatingWebhookConfigurations, each);
    for (const each of validating.filter(isServed))
      await this.#patchWebhooks(validatingWebhookConfigurations, each, 'Fail');

    const defaultValidator = validating.find(({ metadata }) => metadata.name === 'istiod-default-validator');
    for (const gateway of await this.#listGateways()) {
      const all = await this.watchAndList(namespaces, { metadataOnly: true });
      const namespace = all.find(({ metadata }) => metadata.name === gateway.metadata.namespace);
      const istiod = istiodOf(owningRevisionOf(gateway, { namespace, injectors: mutating, defaultValidator }));
      if (istiod && !namespace?.metadata.deletionTimestamp)
        await this.#deployGateway(gateway, istiod).catch((error) => this.retryLater(error));
    }
  }

  /**
   * istiod puts its CA into the webhooks labelled with its revision, and sets a validating webhook's failurePolicy to
   * Fail.
   */
  async #patchWebhooks(resource: ApiResource, { metadata, webhooks = [] }: WebhookConfiguration, policy?: 'Fail') {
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

  async #listGateways(): Promise<Gateway[]> {
    const fieldSelector = 'metadata.name=gateways.gateway.networking.k8s.io';
    const defined = await this.watchAndList(customResourceDefinitions, { fieldSelector, metadataOnly: true });
    if (defined.length > 0) return (await this.watchAndList<Gateway>(gateways)).filter(hasIstioClass);
    this.unwatch(gateways);
    return [];
  }

  async #deployGateway(gateway: Gateway, istiod: IstiodPod): Promise<void> {
    const deployment = gatewayDeploymentOf(gateway, await readInjectorSettings(this.client, istiod));
    const manager = 'istio.io/gateway-controller';
    await this.client.apply(pathOf(deployments, deployment.metadata), deployment, undefined, { manager });
  }
}
