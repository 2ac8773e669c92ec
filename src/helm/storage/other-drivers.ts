// helm can keep a release's records outside the Secrets of its namespace, where it does not look unless it is told to.
import { hasStatus, type KubeClient, unlessForbidden } from '../../kube/client/client.ts';
import {
  type ApiResource,
  configMaps,
  type KubeObject,
  namespaces,
  pathOf,
  secrets,
} from '../../model/kubernetes/objects.ts';
import type { ReleaseName } from '../spec/release-name.ts';
import { decodeRecord, managedByHelm, type ReleaseRecord } from './records.ts';

export interface ReleaseStorage {
  readonly kind: 'Secret' | 'ConfigMap';
  readonly namespace: string;
  /** The newest record there. */
  readonly record: ReleaseRecord;
}

/** A credential may lack the right to list a kind that its charts do not have. */
async function listIfAllowed(client: KubeClient, path: string, labelSelector: string, signal: AbortSignal) {
  try {
    return (await client.list<KubeObject>(path, { query: { labelSelector }, metadataOnly: true, signal })).items;
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

/**
 * Finds the records that Flux's `storageNamespace` or `HELM_DRIVER=configmap` has stored outside the release's Secrets.
 */
export async function findStorageElsewhere(
  client: KubeClient,
  release: ReleaseName,
  signal: AbortSignal,
  only?: ReleaseStorage['kind'],
): Promise<ReleaseStorage | undefined> {
  for (const { kind, resource, encoding } of drivers.filter((each) => each.kind === (only ?? each.kind))) {
    const records = await listIfAllowed(client, pathOf(resource), `owner=helm,name=${release.name}`, signal);
    const elsewhere = records.filter(({ metadata }) => kind !== 'Secret' || metadata.namespace !== release.namespace);
    for (const { metadata } of newestInstalled(elsewhere)) {
      const stored = await client.find<{ data?: { release?: string } }>(pathOf(resource, metadata), { signal });
      const text = Buffer.from(stored?.data?.release ?? '', encoding).toString();
      // Another release of the same name may run in the namespace that has these records.
      const record = text ? decodeRecord(text) : undefined;
      if (record?.namespace === release.namespace) return { kind, namespace: metadata.namespace ?? '', record };
    }
  }
  return undefined;
}

const drivers = [
  { kind: 'Secret', resource: secrets, encoding: 'base64' },
  { kind: 'ConfigMap', resource: configMaps, encoding: 'utf8' },
] as const;

/** Returns the newest record in each namespace, unless its status is uninstalled. */
function newestInstalled(records: readonly KubeObject[]): KubeObject[] {
  const oldestFirst = records.toSorted(
    (a, b) => Number(a.metadata.labels?.version) - Number(b.metadata.labels?.version),
  );
  const newest = new Map(oldestFirst.map((record) => [record.metadata.namespace, record]));
  return [...newest.values()].filter(({ metadata }) => metadata.labels?.status !== 'uninstalled');
}

const commonKinds: Record<string, ApiResource> = {
  Deployment: { apiVersion: 'apps/v1', plural: 'deployments' },
  StatefulSet: { apiVersion: 'apps/v1', plural: 'statefulsets' },
  DaemonSet: { apiVersion: 'apps/v1', plural: 'daemonsets' },
  Service: { apiVersion: 'v1', plural: 'services' },
  ServiceAccount: { apiVersion: 'v1', plural: 'serviceaccounts' },
  ConfigMap: configMaps,
};

/** Returns false if the credential may not read the namespace. */
async function isNamespaceAbsent(client: KubeClient, name: string, signal: AbortSignal): Promise<boolean> {
  const isAbsent = client.find(pathOf(namespaces, { name }), { signal }).then((found) => found === undefined);
  return (await unlessForbidden(isAbsent)) ?? false;
}

/**
 * Returns the objects that helm has marked as the release's, and that an uninstall would have removed. They show that
 * the release is installed also where its records cannot be seen, as with `HELM_DRIVER=sql`.
 */
export async function findObjectsOf(
  client: KubeClient,
  { name, namespace }: ReleaseName,
  signal: AbortSignal,
): Promise<KubeObject[]> {
  // A new release mostly gets a new namespace, and this one read then spares the six below.
  if (await isNamespaceAbsent(client, namespace, signal)) return [];
  const lists = Object.entries(commonKinds).map(async ([kind, resource]) => {
    const objects = await listIfAllowed(client, pathOf(resource, { namespace }), managedByHelm, signal);
    return objects.map(({ metadata }) => ({ kind, metadata }));
  });
  return (await Promise.all(lists))
    .flat()
    .filter(
      ({ metadata: { annotations = {}, deletionTimestamp, ownerReferences } }) =>
        annotations['meta.helm.sh/release-name'] === name &&
        annotations['meta.helm.sh/release-namespace'] === namespace &&
        annotations['helm.sh/resource-policy'] !== 'keep' &&
        !deletionTimestamp &&
        !ownerReferences?.length,
    );
}

/** Returns a shell command that copies the records to where helm looks by default, and then deletes the originals. */
export function commandToMove({ name, namespace }: ReleaseName, from: ReleaseStorage): string {
  const records = `${from.kind.toLowerCase()}s -n ${from.namespace} -l owner=helm,name=${name}`;
  const data = from.kind === 'Secret' ? 'data' : 'stringData: .data';
  const secret = `{apiVersion, kind: "Secret", type: "helm.sh/release.v1", metadata: (.metadata | {name, labels}), ${data}}`;
  return `kubectl get ${records} -o json | jq '.items[] | ${secret}' | kubectl create -n ${namespace} -f - && kubectl delete ${records}`;
}
