import { join } from 'node:path';
import type { Access } from '../kube/auth/kubeconfig.ts';
import { clusterType } from '../model/resources/cluster.ts';
import { newResource } from '../model/resources/resource.ts';
import { toYaml } from '../yaml/index.ts';

/** The context of the API server that holds Cluster API's objects, and their namespace. */
export const managementContext = 'management';
export const fleetNamespace = 'fleet';

/** Where a sandbox keeps things, under the state directory. */
export function sandboxPaths(stateDirectory: string) {
  const root = join(stateDirectory, 'sandbox');
  return {
    root,
    kubeconfig: join(root, 'kubeconfig'),
    clusters: join(root, 'clusters.yaml'),
    /** Links to helm and kubectl. */
    bin: join(root, 'bin'),
    supervisor: join(root, 'supervisor.json'),
    log: join(root, 'supervisor.log'),
  };
}

/** dev-1, int-1, ope-1, ope-2, dev-2, int-2, ope-3, ope-4 and so on. */
export function clusterNames(count: number): string[] {
  const taken = new Map<string, number>();
  return Array.from({ length: count }, (_, index) => {
    const environment = ['dev', 'int'][index % 4] ?? 'ope';
    taken.set(environment, (taken.get(environment) ?? 0) + 1);
    return `${environment}-${taken.get(environment)}`;
  }).sort();
}

export const kubeconfigOf = (entries: readonly { name: string; access: Access }[]): string =>
  toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': entries[0]?.name,
    clusters: entries.map(({ name, access }) => ({ name, cluster: { server: access.server, ...access.cluster } })),
    users: entries.map(({ name, access }) => ({ name, user: access.user })),
    contexts: entries.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
  });

export function clusterResources(names: readonly string[]): string {
  const resources = names.map((name) => {
    const environment = name.charAt(0).toUpperCase() + name.slice(1, name.indexOf('-'));
    const clusterApi = { connection: { context: managementContext }, namespace: fleetNamespace, name };
    return newResource(
      clusterType,
      { name, labels: { environment } },
      { connection: { context: name }, provider: { clusterApi } },
    );
  });
  return resources.map(toYaml).join('---\n');
}
