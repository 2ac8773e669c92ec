import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { Settings } from './injector-settings.ts';
import { gateways, injectKey, proxyName, revisionKey } from './objects.ts';

export type Gateway = KubeObject<{ gatewayClassName: string }>;

/** The classes that istiod deploys, and what each adds to the name of the Deployment. */
const suffixes = new Map([
  ['istio', '-istio'],
  ['istio-waypoint', ''],
]);

export const isIstios = ({ spec }: Gateway): boolean => suffixes.has(spec?.gatewayClassName ?? '');

export interface Surroundings {
  readonly namespace: KubeObject | undefined;
  readonly injectors: readonly KubeObject[];
  readonly defaultValidator: KubeObject | undefined;
}

/** The revision whose istiod takes a Gateway for its own. */
export function ownerOf({ metadata }: Gateway, surroundings: Surroundings): string | undefined {
  const { namespace, injectors, defaultValidator } = surroundings;
  const revisionOf = (object: KubeObject | undefined) => object?.metadata.labels?.[revisionKey];
  const tagged = (tag: string) => revisionOf(injectors.find((each) => each.metadata.labels?.['istio.io/tag'] === tag));
  const named = revisionOf({ metadata }) ?? revisionOf(namespace);
  return named ? (tagged(named) ?? named) : (tagged('default') ?? revisionOf(defaultValidator) ?? 'default');
}

/** Its proxy is written into the template and not injected, so a change of revision rolls it. */
export function deploymentOf({ metadata, spec }: Gateway, { revision, proxyImage }: Settings) {
  const { name, namespace, uid } = metadata;
  const matchLabels = { 'gateway.networking.k8s.io/gateway-name': name };
  const labels = { ...metadata.labels, ...matchLabels, 'gateway.istio.io/managed': 'istio.io-gateway-controller' };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: {
      name: `${name}${suffixes.get(spec?.gatewayClassName ?? '')}`,
      namespace,
      labels,
      ownerReferences: [{ apiVersion: gateways.apiVersion, kind: 'Gateway', name, uid }],
    },
    spec: {
      selector: { matchLabels },
      template: {
        metadata: { labels: { [injectKey]: 'false', ...labels }, annotations: { [revisionKey]: revision } },
        spec: { containers: [{ name: proxyName, image: proxyImage }] },
      },
    },
  };
}
