import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { InjectorSettings } from './injector-settings.ts';
import { gateways, injectKey, proxyName, revisionKey } from './objects.ts';

export type Gateway = KubeObject<{ gatewayClassName: string }>;

/** istiod deploys Gateways of these classes. Each class adds its suffix to the name of the Deployment. */
const suffixes = new Map([
  ['istio', '-istio'],
  ['istio-waypoint', ''],
]);

export const hasIstioClass = ({ spec }: Gateway): boolean => suffixes.has(spec?.gatewayClassName ?? '');

/** The objects whose labels decide a Gateway's revision, besides the Gateway itself. */
export interface RevisionSources {
  readonly namespace: KubeObject | undefined;
  readonly injectors: readonly KubeObject[];
  readonly defaultValidator: KubeObject | undefined;
}

/** Returns the revision of the istiod that manages a Gateway. */
export function owningRevisionOf({ metadata }: Gateway, sources: RevisionSources): string | undefined {
  const { namespace, injectors, defaultValidator } = sources;
  const revisionOf = (object: KubeObject | undefined) => object?.metadata.labels?.[revisionKey];
  const tagged = (tag: string) => revisionOf(injectors.find((each) => each.metadata.labels?.['istio.io/tag'] === tag));
  const named = revisionOf({ metadata }) ?? revisionOf(namespace);
  return named ? (tagged(named) ?? named) : (tagged('default') ?? revisionOf(defaultValidator) ?? 'default');
}

/**
 * Returns a Gateway's Deployment. The proxy is written into the pod template and not injected, so a change of revision
 * rolls the Deployment.
 */
export function gatewayDeploymentOf({ metadata, spec }: Gateway, { revision, proxyImage }: InjectorSettings) {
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
