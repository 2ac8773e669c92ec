import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { upstreamFolder } from '../sandbox/upstream.ts';

/** Returns a CRD that accepts any fields. */
export function outlineOf(apiVersion, kind, plural) {
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, an outline' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema }],
    },
  };
}

const published = join(upstreamFolder, 'istio', 'crd-all.gen.yaml');

const outlines = [
  outlineOf('extensions.istio.io/v1alpha1', 'TrafficExtension', 'trafficextensions'),
  outlineOf('extensions.istio.io/v1alpha1', 'WasmPlugin', 'wasmplugins'),
  outlineOf('networking.istio.io/v1', 'DestinationRule', 'destinationrules'),
  outlineOf('networking.istio.io/v1alpha3', 'EnvoyFilter', 'envoyfilters'),
  outlineOf('networking.istio.io/v1', 'Gateway', 'gateways'),
  outlineOf('networking.istio.io/v1beta1', 'ProxyConfig', 'proxyconfigs'),
  outlineOf('networking.istio.io/v1', 'ServiceEntry', 'serviceentries'),
  outlineOf('networking.istio.io/v1', 'Sidecar', 'sidecars'),
  outlineOf('networking.istio.io/v1', 'VirtualService', 'virtualservices'),
  outlineOf('networking.istio.io/v1', 'WorkloadEntry', 'workloadentries'),
  outlineOf('networking.istio.io/v1', 'WorkloadGroup', 'workloadgroups'),
  outlineOf('security.istio.io/v1', 'AuthorizationPolicy', 'authorizationpolicies'),
  outlineOf('security.istio.io/v1', 'PeerAuthentication', 'peerauthentications'),
  outlineOf('security.istio.io/v1', 'RequestAuthentication', 'requestauthentications'),
  outlineOf('telemetry.istio.io/v1', 'Telemetry', 'telemetries'),
];

/** Returns the CRDs that Istio publishes where those are available, and otherwise outlines of them. */
export const istioCrds = () =>
  existsSync(published) ? loadAll(readFileSync(published, 'utf8')).filter(Boolean) : outlines;
