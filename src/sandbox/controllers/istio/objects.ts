import type { ApiResource, KubeObject } from '../../../model/kubernetes/objects.ts';

// The simulation shares no code with src/changes/mesh, whose reading of Istio it is there to test.
export const revisionKey = 'istio.io/rev';
export const injectKey = 'sidecar.istio.io/inject';
export const proxyName = 'istio-proxy';

const admission = 'admissionregistration.k8s.io/v1';
export const injectors: ApiResource = { apiVersion: admission, plural: 'mutatingwebhookconfigurations' };
export const validators: ApiResource = { apiVersion: admission, plural: 'validatingwebhookconfigurations' };
export const services: ApiResource = { apiVersion: 'v1', plural: 'services' };
export const deployments: ApiResource = { apiVersion: 'apps/v1', plural: 'deployments' };
export const gateways: ApiResource = { apiVersion: 'gateway.networking.k8s.io/v1', plural: 'gateways' };

export interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
}

export type Pod = KubeObject<
  { hostNetwork?: boolean; containers: Container[]; initContainers?: Container[] },
  { conditions?: { type: string; status: string }[] }
>;

export type Service = KubeObject<{ clusterIP?: string; selector?: Record<string, string> }>;

export type WebhookConfiguration = KubeObject & {
  webhooks?: {
    name: string;
    failurePolicy?: string;
    clientConfig: { caBundle?: string; service?: { namespace: string } };
  }[];
};

/** A ready pod of istiod. */
export interface Istiod {
  readonly revision: string;
  readonly namespace: string;
  /** The tag of its image. */
  readonly version: string;
}

export const istiodsAmong = (pods: readonly Pod[]): Istiod[] =>
  pods
    .filter(({ metadata }) => metadata.labels?.app === 'istiod' && !metadata.deletionTimestamp)
    .filter(({ status }) => status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'))
    .map(({ metadata, spec }) => ({
      revision: metadata.labels?.[revisionKey] ?? 'default',
      namespace: metadata.namespace ?? '',
      version: spec?.containers[0]?.image.split(':').at(-1) ?? '',
    }));
