import { labelsMatch, type Selector, selectsEverything } from '../../../model/expressions/selector.ts';
import type { Settings } from './injector-settings.ts';
import { type Container, injectKey, type Pod, proxyName, revisionKey } from './objects.ts';

const ignoredNamespaces = ['kube-system', 'kube-public', 'kube-node-lease', 'local-path-storage'];

/** istiod's own say, once a webhook's selectors have sent it a pod. */
function wantsProxy({ metadata, spec }: Pod, settings: Settings): boolean {
  if (spec?.hostNetwork || ignoredNamespaces.includes(metadata.namespace ?? '')) return false;
  const asked = metadata.labels?.[injectKey] ?? metadata.annotations?.[injectKey];
  if (asked === 'true' || asked === 'false') return asked === 'true';
  const selects = (each: Selector): boolean => !selectsEverything(each) && labelsMatch(each, metadata.labels ?? {});
  if (settings.neverInjectSelector?.some(selects)) return false;
  return settings.alwaysInjectSelector?.some(selects) || settings.policy === 'enabled';
}

/** From 1.27 it is the default where every kubelet is 1.33 or later, which is taken for granted here. */
function isNative({ metadata: { annotations = {} } }: Pod, { version }: Settings): boolean {
  if (annotations['inject.istio.io/templates'] === 'gateway') return false;
  const asked = annotations['sidecar.istio.io/nativeSidecar'];
  return asked ? asked === 'true' : Number(version.split('.')[1]) >= 27;
}

/** The JSON patch that gives a pod its proxy. It is empty for a pod that istiod leaves alone. */
export function injectionPatch(pod: Pod, settings: Settings): object[] {
  if (!wantsProxy(pod, settings)) return [];
  const { revision, proxyImage } = settings;
  const { containers = [], initContainers = [] } = pod.spec ?? {};
  const isProxy = ({ name }: Container): boolean => name === proxyName;
  const others = (list: Container[]): Container[] => list.filter((each) => !isProxy(each));
  // A pod may bring its own container, to set fields on it. A gateway's is its only one, with the image `auto`.
  const own = [...containers, ...initContainers].find(isProxy);
  const image = own && own.image !== 'auto' ? own.image : pod.metadata.annotations?.['sidecar.istio.io/proxyImage'];
  const resources = { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '2', memory: '1Gi' } };
  const proxy = { name: proxyName, resources, ...own, image: image ?? proxyImage };
  const native = isNative(pod, settings) && others(containers).length > 0;
  const status = { initContainers: native ? [proxyName] : null, containers: native ? null : [proxyName], revision };
  const fields = {
    '/metadata/labels': { 'security.istio.io/tlsMode': 'istio', ...pod.metadata.labels },
    '/metadata/annotations': {
      ...pod.metadata.annotations,
      [revisionKey]: revision,
      'sidecar.istio.io/status': JSON.stringify(status),
    },
    '/spec/initContainers': [...(native ? [{ ...proxy, restartPolicy: 'Always' }] : []), ...others(initContainers)],
    '/spec/containers': [...others(containers), ...(native ? [] : [proxy])],
  };
  return Object.entries(fields).map(([path, value]) => ({ op: 'add', path, value }));
}
