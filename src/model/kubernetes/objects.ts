/** The parts of any Kubernetes object that Sluice reads. Objects are never rebuilt from these, so no field is lost. */
export interface KubeObject<Spec = unknown, Status = unknown> {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    generation?: number;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: OwnerReference[];
    managedFields?: unknown;
  };
  spec?: Spec;
  status?: Status;
}

export interface OwnerReference {
  apiVersion?: string;
  kind: string;
  name: string;
  uid?: string;
  controller?: boolean;
}

export interface KubeList<Item> {
  metadata: { resourceVersion: string; continue?: string };
  items: Item[] | null;
}

export interface KubeCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastUpdateTime?: string;
  observedGeneration?: number;
}

export const objectKey = ({ namespace, name }: { namespace?: string; name: string }): string =>
  namespace ? `${namespace}/${name}` : name;

/** Returns what a writer sets in an object, without its status and the metadata that the server keeps. */
export const writableContentOf = ({ metadata: { labels, annotations }, status: _, ...rest }: KubeObject) => ({
  labels,
  annotations,
  rest,
});

/** A kind as the API serves it. */
export interface ApiResource {
  readonly apiVersion: string;
  readonly plural: string;
}

export const groupOf = (apiVersion: string): string =>
  apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';

/** The kinds that have moved out of the group `extensions`, and kept their objects. */
const movedFromExtensions: Record<string, string> = {
  DaemonSet: 'apps',
  Deployment: 'apps',
  Ingress: 'networking.k8s.io',
  NetworkPolicy: 'networking.k8s.io',
  PodSecurityPolicy: 'policy',
  ReplicaSet: 'apps',
};

/** Returns the group that a kind is in today, which an old `apiVersion` may not name. */
export function currentGroupOf(apiVersion: string, kind: string): string {
  const group = groupOf(apiVersion);
  return (group === 'extensions' && movedFromExtensions[kind]) || group;
}

/** Guesses a kind's plural by the convention that most kinds follow. */
export const pluralOf = (kind: string): string =>
  `${kind
    .toLowerCase()
    .replace(/(?<=[^aeiou])y$/, 'ie')
    .replace(/(s|x|ch|sh)$/, '$1e')}s`;

export const versionPath = (apiVersion: string): string => `/${groupOf(apiVersion) ? 'apis' : 'api'}/${apiVersion}`;

export function pathOf(
  { apiVersion, plural }: ApiResource,
  { namespace, name }: { namespace?: string; name?: string } = {},
) {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${versionPath(apiVersion)}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

export const configMaps: ApiResource = { apiVersion: 'v1', plural: 'configmaps' };
export const namespaces: ApiResource = { apiVersion: 'v1', plural: 'namespaces' };
export const nodes: ApiResource = { apiVersion: 'v1', plural: 'nodes' };
export const persistentVolumeClaims: ApiResource = { apiVersion: 'v1', plural: 'persistentvolumeclaims' };
export const persistentVolumes: ApiResource = { apiVersion: 'v1', plural: 'persistentvolumes' };
export const pods: ApiResource = { apiVersion: 'v1', plural: 'pods' };
export const secrets: ApiResource = { apiVersion: 'v1', plural: 'secrets' };
export const customResourceDefinitions: ApiResource = {
  apiVersion: 'apiextensions.k8s.io/v1',
  plural: 'customresourcedefinitions',
};

/** These groups are built in. Other groups under k8s.io, such as Gateway API's, come from CRDs. */
const builtInGroups = new Set(
  `admissionregistration apiextensions apiregistration authentication authorization certificates coordination discovery
  events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling settings storage
  storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
);

/** Returns whether the API group comes from a CRD. Such a group always has a dot. */
export function isCustomGroup(apiVersion: string): boolean {
  const group = groupOf(apiVersion);
  return group.includes('.') && !builtInGroups.has(group);
}

/** Returns whether Kubernetes deletes the object by itself once it has finished, as it does a Job with a TTL. */
export const hasTtl = (object: object): boolean => Object(Object(object).spec).ttlSecondsAfterFinished !== undefined;
