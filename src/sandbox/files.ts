import { join } from 'node:path';
import type { Access } from '../kube/auth/kubeconfig.ts';
import { clusterType } from '../model/resources/cluster.ts';
import { newResource } from '../model/resources/resource.ts';
import { toYaml } from '../yaml/index.ts';

/** The API server that holds Cluster API's objects has this context in the kubeconfig. */
export const managementContext = 'management';
/** Cluster API's objects are in this namespace. */
export const fleetNamespace = 'fleet';

/** Returns the paths of a sandbox's files under a state directory. */
export function sandboxPaths(stateDirectory: string) {
  const root = join(stateDirectory, 'sandbox');
  return {
    root,
    kubeconfig: join(root, 'kubeconfig'),
    clusters: join(root, 'clusters.yaml'),
    /** The folder with links to helm and kubectl. */
    bin: join(root, 'bin'),
    supervisor: join(root, 'supervisor.json'),
    log: join(root, 'supervisor.log'),
  };
}

/** Returns the first `count` of dev-1, int-1, ope-1, ope-2, dev-2, int-2, ope-3, ope-4 and so on, sorted by name. */
export function clusterNames(count: number): string[] {
  const taken = new Map<string, number>();
  return Array.from({ length: count }, (_, index) => {
    const environment = ['dev', 'int'][index % 4] ?? 'ope';
    taken.set(environment, (taken.get(environment) ?? 0) + 1);
    return `${environment}-${taken.get(environment)}`;
  }).sort();
}

/** Returns a kubeconfig with a context for each entry. The first entry is the current context. */
export const renderKubeconfig = (entries: readonly { name: string; access: Access }[]): string =>
  toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': entries[0]?.name,
    clusters: entries.map(({ name, access }) => ({ name, cluster: { server: access.server, ...access.cluster } })),
    users: entries.map(({ name, access }) => ({ name, user: access.user })),
    contexts: entries.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
  });

/** Returns the text of clusters.yaml, which has a Cluster resource for each name. */
export function renderClusters(names: readonly string[]): string {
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
