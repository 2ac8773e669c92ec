import type { ApiResource, KubeObject } from '../../../model/kubernetes/objects.ts';
import type { PodWithImages } from '../../kubelet/pod.ts';

// The simulation shares no code with src/changes/mesh, because its purpose is to test how that code understands Istio.
export const revisionKey = 'istio.io/rev';
export const injectKey = 'sidecar.istio.io/inject';
export const proxyName = 'istio-proxy';

const admission = 'admissionregistration.k8s.io/v1';
export const mutatingWebhookConfigurations: ApiResource = {
  apiVersion: admission,
  plural: 'mutatingwebhookconfigurations',
};
export const validatingWebhookConfigurations: ApiResource = {
  apiVersion: admission,
  plural: 'validatingwebhookconfigurations',
};
export const services: ApiResource = { apiVersion: 'v1', plural: 'services' };
export const deployments: ApiResource = { apiVersion: 'apps/v1', plural: 'deployments' };
export const gateways: ApiResource = { apiVersion: 'gateway.networking.k8s.io/v1', plural: 'gateways' };

export type Service = KubeObject<{ clusterIP?: string; selector?: Record<string, string> }>;

export type WebhookConfiguration = KubeObject & {
  webhooks?: {
    name: string;
    failurePolicy?: string;
    clientConfig: { caBundle?: string; service?: { namespace: string } };
  }[];
};

/** A ready pod of istiod. */
export interface IstiodPod {
  readonly revision: string;
  readonly namespace: string;
  /** The tag of the pod's image. */
  readonly version: string;
}

export const readyIstiods = (pods: readonly PodWithImages[]): IstiodPod[] =>
  pods
    .filter(({ metadata }) => metadata.labels?.app === 'istiod' && !metadata.deletionTimestamp)
    .filter(({ status }) => status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'))
    .map(({ metadata, spec }) => ({
      revision: metadata.labels?.[revisionKey] ?? 'default',
      namespace: metadata.namespace ?? '',
      version: spec?.containers[0]?.image.split(':').at(-1) ?? '',
    }));
