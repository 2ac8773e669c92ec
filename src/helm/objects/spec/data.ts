// The kinds whose objects hold data: applying such an object again does not undo its deletion.
import type { ObjectName } from './manifest.ts';
import { qualifiedKind } from './names.ts';

/** Maps each kind to its resource, both spelt as kubectl takes them. */
const dataKinds = new Map([
  ['Namespace', 'namespaces'],
  ['PersistentVolume', 'persistentvolumes'],
  ['PersistentVolumeClaim', 'persistentvolumeclaims'],
  ['CustomResourceDefinition.apiextensions.k8s.io', 'customresourcedefinitions.apiextensions.k8s.io'],
]);

export const dataResources: readonly string[] = [...dataKinds.values()];

export const holdsData = (object: Pick<ObjectName, 'apiVersion' | 'kind'>): boolean =>
  dataKinds.has(qualifiedKind(object));

/** Returns whether an API path is that of one object which holds data. */
export function isDataPath(path: string): boolean {
  const [, group, plural] =
    /^\/(?:api\/v1|apis\/([^/]+)\/[^/]+)\/(?:namespaces\/[^/]+\/)?([^/]+)\/[^/]+$/.exec(path) ?? [];
  return dataResources.includes(group ? `${plural}.${group}` : (plural ?? ''));
}
