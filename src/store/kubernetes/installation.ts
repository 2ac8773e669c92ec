import { join } from 'node:path';
import { type Access, Kubeconfig } from '../../kube/auth/kubeconfig.ts';
import type { KubeClient } from '../../kube/client/client.ts';
import { customResourceDefinitions, groupOf, type KubeObject } from '../../model/kubernetes/objects.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { apiVersion } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import { urlHost } from '../../system/network/url-host.ts';
import { formatVersion, refuseNewerFormat } from '../format.ts';
import { ignoreConflict } from '../retry.ts';
import { Collection } from './collection.ts';

/** This name can be given in place of a context, and means the cluster that this process runs in. */
export const inCluster = 'in-cluster';

export async function hubAccess(
  context: string,
  { kubeconfigPaths, env }: { kubeconfigPaths: readonly string[]; env: NodeJS.ProcessEnv },
): Promise<Access> {
  return context === inCluster ? podAccess(env) : (await Kubeconfig.load(kubeconfigPaths)).access(context);
}

/**
 * Returns the access that a pod has to its cluster. The token is given as a file, because the kubelet replaces it
 * before it expires.
 */
export function podAccess(env: NodeJS.ProcessEnv, mount = '/var/run/secrets/kubernetes.io/serviceaccount'): Access {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  if (!host) throw new InvalidInput(`the hub "${inCluster}" works only in a pod; elsewhere, name a context`);
  return {
    server: `https://${urlHost(host)}:${port}`,
    cluster: { 'certificate-authority': join(mount, 'ca.crt') },
    user: { tokenFile: join(mount, 'token') },
  };
}

/**
 * Returns Sluice's namespace, from an annotation on a CRD. The hub is the only source of this, so all processes use the
 * same Lease.
 */
export async function installedNamespace(client: KubeClient): Promise<string> {
  const definitions = new Collection(client, customResourceDefinitions);
  const definition = await definitions.find(`${rolloutType.plural}.${groupOf(apiVersion)}`);
  const namespace = definition?.metadata.annotations?.['sluice.dev/namespace'];
  if (namespace) return namespace;
  throw new Refused(`Sluice is not installed in ${client.transport.origin}; install the chart in deploy/sluice first`);
}

const formatRecord = 'sluice-format';

type ConfigMap = KubeObject & { data?: Record<string, string> };

const configMapsIn = (client: KubeClient, namespace: string): Collection<ConfigMap> =>
  new Collection(client, { apiVersion: 'v1', plural: 'configmaps' }, namespace);

/**
 * Refuses a hub whose format is newer than this program's. Sluice writes the ConfigMap with the format itself, so that
 * rolling the chart back does not lower it.
 */
export async function checkFormat(client: KubeClient, namespace: string, { writes }: { writes: boolean }) {
  const configMaps = configMapsIn(client, namespace);
  if (writes && !(await configMaps.find(formatRecord))) {
    const record = { metadata: { name: formatRecord }, data: { format: String(formatVersion) } };
    await configMaps.create(record).catch(ignoreConflict);
  }
  const record = await configMaps.find(formatRecord);
  if (record) refuseNewerFormat(`the hub at ${client.transport.origin}`, Number(record.data?.format));
}

/**
 * Records the current format, and that the hub has had a leader. Call it with the Lease held: until then an older Sluice
 * may be the leader, and must be able to restart.
 */
export async function recordLeader(client: KubeClient, namespace: string): Promise<void> {
  const configMaps = configMapsIn(client, namespace);
  const record = await configMaps.find(formatRecord);
  if (!record) return;
  const format = String(Math.max(Number(record.data?.format) || 0, formatVersion));
  const data = { ...record.data, format, hasHadLeader: 'true' };
  if (!sameJson(data, record.data)) await configMaps.patch(record, [{ op: 'add', path: '/data', value: data }]);
}

export async function hasHadLeader(client: KubeClient, namespace: string): Promise<boolean> {
  return (await configMapsIn(client, namespace).find(formatRecord))?.data?.hasHadLeader === 'true';
}
