import { labelsMatch, type Selector, selectsEverything } from '../../../model/expressions/selector.ts';
import type { ContainerWithImage, PodWithImages } from '../../kubelet/pod.ts';
import type { InjectorSettings } from './injector-settings.ts';
import { injectKey, proxyName, revisionKey } from './objects.ts';

const ignoredNamespaces = ['kube-system', 'kube-public', 'kube-node-lease', 'local-path-storage'];

/** Returns whether istiod injects a pod that a webhook's selectors have sent to it. */
function shouldInject({ metadata, spec }: PodWithImages, settings: InjectorSettings): boolean {
  if (spec?.hostNetwork || ignoredNamespaces.includes(metadata.namespace ?? '')) return false;
  const asked = metadata.labels?.[injectKey] ?? metadata.annotations?.[injectKey];
  if (asked === 'true' || asked === 'false') return asked === 'true';
  const selects = (each: Selector): boolean => !selectsEverything(each) && labelsMatch(each, metadata.labels ?? {});
  if (settings.neverInjectSelector?.some(selects)) return false;
  return settings.alwaysInjectSelector?.some(selects) || settings.policy === 'enabled';
}

/**
 * A native sidecar is the default from Istio 1.27 if every kubelet is 1.33 or later. The simulation assumes that the
 * kubelets are.
 */
function usesNativeSidecar({ metadata: { annotations = {} } }: PodWithImages, { version }: InjectorSettings): boolean {
  if (annotations['inject.istio.io/templates'] === 'gateway') return false;
  const asked = annotations['sidecar.istio.io/nativeSidecar'];
  return asked ? asked === 'true' : Number(version.split('.')[1]) >= 27;
}

/** Returns the JSON patch that gives a pod its proxy. The patch is empty for a pod that istiod leaves alone. */
export function injectionPatch(pod: PodWithImages, settings: InjectorSettings): object[] {
  if (!shouldInject(pod, settings)) return [];
  const { revision, proxyImage } = settings;
  const { containers = [], initContainers = [] } = pod.spec ?? {};
  const isProxy = ({ name }: ContainerWithImage): boolean => name === proxyName;
  const others = (list: ContainerWithImage[]): ContainerWithImage[] => list.filter((each) => !isProxy(each));
  // A pod may declare the proxy's container itself, to set fields on it. A gateway's pod has only that container, with
  // the image `auto`.
  const own = [...containers, ...initContainers].find(isProxy);
  const image = own && own.image !== 'auto' ? own.image : pod.metadata.annotations?.['sidecar.istio.io/proxyImage'];
  const resources = { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '2', memory: '1Gi' } };
  const proxy = { name: proxyName, resources, ...own, image: image ?? proxyImage };
  const native = usesNativeSidecar(pod, settings) && others(containers).length > 0;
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
