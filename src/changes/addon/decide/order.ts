// The order in which an addon's manifests are applied.
import type { ObjectName } from '../../../helm/objects/spec/manifest.ts';
import { qualifiedKind } from '../../../helm/objects/spec/names.ts';

type ObjectKind = Pick<ObjectName, 'apiVersion' | 'kind'>;

/** The kinds that other objects and pods need in order to start, the most basic first. They go before an addon's charts. */
const prerequisites = [
  /^CustomResourceDefinition\.apiextensions\.k8s\.io$/,
  /^Namespace$/,
  /^(ResourceQuota|LimitRange|ServiceAccount|PersistentVolume|\w+Class\.(scheduling|storage|node|networking)\.k8s\.io)$/,
  /^(Cluster)?Role\.rbac\.authorization\.k8s\.io$/,
  /^(Cluster)?RoleBinding\.rbac\.authorization\.k8s\.io$/,
  /^(ConfigMap|Secret|PersistentVolumeClaim)$/,
];

/** These kinds go last: a webhook or an APIService whose pods have yet to start would refuse whatever came after it. */
const interceptors = /\.admissionregistration\.k8s\.io$|^APIService\./;

function rankOf(object: ObjectKind): number {
  const kind = qualifiedKind(object);
  const rank = prerequisites.findIndex((pattern) => pattern.test(kind));
  return rank >= 0 ? rank : prerequisites.length + Number(interceptors.test(kind));
}

export const byApplyOrder = (a: ObjectKind, b: ObjectKind): number => rankOf(a) - rankOf(b);

export const isPrerequisite = (object: ObjectKind): boolean => rankOf(object) < prerequisites.length;

export const isCrd = (object: ObjectKind): boolean =>
  qualifiedKind(object) === 'CustomResourceDefinition.apiextensions.k8s.io';
