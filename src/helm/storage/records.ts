import { gunzipSync, gzipSync } from 'node:zlib';
import type { KubeClient } from '../../kube/client/client.ts';
import type { WatchSource } from '../../kube/watch/informer.ts';
import { type KubeObject, objectKey, pathOf, secrets } from '../../model/kubernetes/objects.ts';
import type { ReleaseName } from '../spec/release-name.ts';

/** One version of a release, as the labels of its record describe it. */
export interface ReleaseVersion {
  readonly version: number;
  readonly status: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly labels: Record<string, string>;
}

interface ChartFile {
  name: string;
  /** The file's content in base64. */
  data: string | null;
}

export interface HelmHook {
  kind?: string;
  manifest: string;
  events?: string[] | null;
  delete_policies?: string[] | null;
  last_run?: { started_at?: string; phase?: string };
}

/** What helm stores for one version. `config` holds the values it was given, and so may hold secrets. */
export interface ReleaseRecord {
  name?: string;
  version?: number;
  /** Where the release's objects go. The record itself may be kept in another namespace. */
  namespace?: string;
  info: { status: string; description?: string; first_deployed?: string; last_deployed?: string };
  chart: {
    metadata: {
      apiVersion?: string;
      name: string;
      version: string;
      appVersion?: string;
      kubeVersion?: string;
      dependencies?: unknown[] | null;
    };
    templates?: ChartFile[] | null;
    files?: ChartFile[] | null;
    values?: Record<string, unknown> | null;
    /** The content of values.schema.json in base64. */
    schema?: string | null;
  };
  config?: Record<string, unknown> | null;
  manifest?: string;
  hooks?: HelmHook[] | null;
  apply_method?: string;
}

export type RecordSecret = KubeObject & { data: { release: string } };

/** The watch on the records of every release in a cluster, without their contents. */
export const recordSource: WatchSource = { path: pathOf(secrets), labelSelector: 'owner=helm', metadataOnly: true };

export const isRecordPath = (path: string): boolean => path.includes('/secrets/sh.helm.release.');

/** The label that helm puts on every object of a release. */
export const managedByHelm = 'app.kubernetes.io/managed-by=Helm';

export const isRecordOf = ({ metadata }: KubeObject, { name, namespace }: ReleaseName): boolean =>
  metadata.namespace === namespace && metadata.labels?.name === name;

/**
 * Returns a release's versions, oldest first. They are always read from the server: a watch could still lack the
 * version that helm has just written.
 */
export async function readHistory(
  client: KubeClient,
  release: ReleaseName,
  signal: AbortSignal,
): Promise<ReleaseVersion[]> {
  const query = { labelSelector: `owner=helm,name=${release.name}` };
  const path = pathOf(secrets, { namespace: release.namespace });
  const { items } = await client.list<KubeObject>(path, { query, metadataOnly: true, signal });
  return items
    .map(({ metadata: { labels = {}, uid = '', resourceVersion = '' } }) => ({
      version: Number(labels.version),
      status: labels.status ?? 'unknown',
      uid,
      resourceVersion,
      labels,
    }))
    .sort((a, b) => a.version - b.version);
}

export const recordPath = ({ name, namespace }: ReleaseName, { version }: Pick<ReleaseVersion, 'version'>): string =>
  pathOf(secrets, { namespace, name: `sh.helm.release.v1.${name}.v${version}` });

const fromBase64 = (text: string): Buffer => Buffer.from(text, 'base64');

/** helm stores a record as gzipped JSON in base64. */
export const decodeRecord = (text: string): ReleaseRecord => JSON.parse(gunzipSync(fromBase64(text)).toString());

export const decodeRecordSecret = ({ data }: RecordSecret): ReleaseRecord =>
  decodeRecord(fromBase64(data.release).toString());

export const encodeRecord = (record: ReleaseRecord): string =>
  Buffer.from(gzipSync(JSON.stringify(record)).toString('base64')).toString('base64');

/** Returns undefined if the version has been removed since it was listed. */
export async function readRecord(
  client: KubeClient,
  release: ReleaseName,
  version: Pick<ReleaseVersion, 'version'>,
  signal: AbortSignal,
) {
  const secret = await client.find<RecordSecret>(recordPath(release, version), { signal });
  return secret && decodeRecordSecret(secret);
}

/** Returns the newest version of every release in a cluster that has not been uninstalled. */
export async function listReleases(
  client: KubeClient,
  signal: AbortSignal,
): Promise<(ReleaseName & Pick<ReleaseVersion, 'version' | 'status'>)[]> {
  const { path, labelSelector } = recordSource;
  const { items } = await client.list<KubeObject>(path, { query: { labelSelector }, metadataOnly: true, signal });
  const versions = items
    .map(({ metadata: { namespace = '', labels = {} } }) => ({
      namespace,
      name: labels.name ?? '',
      version: Number(labels.version),
      status: labels.status ?? 'unknown',
    }))
    .sort((a, b) => a.version - b.version);
  return [...new Map(versions.map((each) => [objectKey(each), each])).values()].filter(
    ({ status }) => status !== 'uninstalled',
  );
}

/** Returns the record of the deployed version, or undefined if no version is deployed. */
export async function readDeployed(
  client: KubeClient,
  release: ReleaseName,
  signal: AbortSignal,
): Promise<ReleaseRecord | undefined> {
  const deployed = (await readHistory(client, release, signal)).findLast(({ status }) => status === 'deployed');
  return deployed && readRecord(client, release, deployed, signal);
}

/** A record as it was when it was listed. */
type ListedRecord = ReleaseName & Pick<ReleaseVersion, 'version' | 'resourceVersion'>;

/** Stores a record as helm would. `release` is the record in the encoding of a Secret's data. */
export async function createRecord(
  client: KubeClient,
  { name, namespace }: ReleaseName,
  { labels, release }: { labels: Record<string, string>; release: string },
  signal: AbortSignal,
): Promise<void> {
  const metadata = {
    name: `sh.helm.release.v1.${name}.v${labels.version}`,
    labels: { ...labels, owner: 'helm', name },
  };
  const body = { apiVersion: 'v1', kind: 'Secret', type: 'helm.sh/release.v1', metadata, data: { release } };
  await client.call('POST', pathOf(secrets, { namespace }), { body, signal });
}

/** Returns the record's new resourceVersion. Does nothing if the record has changed since it was listed. */
export async function amendRecord(
  client: KubeClient,
  listed: ListedRecord,
  signal: AbortSignal,
  amend: (record: ReleaseRecord, labels: Record<string, string>) => void,
): Promise<string | undefined> {
  const path = recordPath(listed, listed);
  const secret = await client.find<RecordSecret>(path, { signal });
  if (secret?.metadata.resourceVersion !== listed.resourceVersion) return undefined;
  const record = decodeRecordSecret(secret);
  const labels = { ...secret.metadata.labels };
  amend(record, labels);
  const metadata = { ...secret.metadata, labels: { ...labels, status: record.info.status } };
  const body = { ...secret, metadata, data: { release: encodeRecord(record) } };
  return (await client.call<RecordSecret>('PUT', path, { body, signal })).metadata.resourceVersion;
}

/**
 * Gives a version that helm left pending or uninstalling a status from which helm can go on. Call it only once the
 * helm process that wrote the version is known to be gone.
 */
export async function unlock(
  client: KubeClient,
  stuck: ListedRecord,
  status: 'failed' | 'deployed',
  signal: AbortSignal,
): Promise<void> {
  await amendRecord(client, stuck, signal, (record) => {
    record.info = { ...record.info, status, description: `Interrupted while ${record.info.status}` };
  });
}

/**
 * Returns whether an install wrote the version. helm gives a version the same two times when it installs, and keeps the
 * first through upgrades and rollbacks.
 */
export const isFromInstall = ({ info }: ReleaseRecord): boolean =>
  info.first_deployed !== undefined && info.first_deployed === info.last_deployed;
