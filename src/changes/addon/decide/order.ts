import { qualifiedKind } from '../spec/claims.ts';
import type { ObjectName } from '../spec/manifest-source.ts';

type Kind = Pick<ObjectName, 'apiVersion' | 'kind'>;

/** What other objects and pods need in order to start, the most basic first. These go before an addon's charts. */
const foundations = [
  /^CustomResourceDefinition\.apiextensions\.k8s\.io$/,
  /^Namespace$/,
  /^(ResourceQuota|LimitRange|ServiceAccount|PersistentVolume|\w+Class\.(scheduling|storage|node|networking)\.k8s\.io)$/,
  /^(Cluster)?Role\.rbac\.authorization\.k8s\.io$/,
  /^(Cluster)?RoleBinding\.rbac\.authorization\.k8s\.io$/,
  /^(ConfigMap|Secret|PersistentVolumeClaim)$/,
];

/** A webhook whose pods have yet to start would refuse whatever came after it. */
const interceptors = /\.admissionregistration\.k8s\.io$|^APIService\./;

export function rankOf(object: Kind): number {
  const kind = qualifiedKind(object);
  const rank = foundations.findIndex((pattern) => pattern.test(kind));
  return rank >= 0 ? rank : foundations.length + Number(interceptors.test(kind));
}

export const isFoundation = (object: Kind): boolean => rankOf(object) < foundations.length;

export const isDefinition = (object: Kind): boolean =>
  qualifiedKind(object) === 'CustomResourceDefinition.apiextensions.k8s.io';

/** Deleting one cannot be undone by applying it again. */
export const holdsData = (object: Kind): boolean =>
  /^(Namespace|PersistentVolume(Claim)?|CustomResourceDefinition\.apiextensions\.k8s\.io)$/.test(qualifiedKind(object));
