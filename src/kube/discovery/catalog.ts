import { currentGroupOf, groupOf, pluralOf } from '../../model/kubernetes/objects.ts';
import type { KubeClient } from '../client/client.ts';

interface GroupList {
  items?: {
    metadata: { name?: string };
    versions: { version: string; resources?: { resource: string; responseKind?: { kind: string } }[] }[];
  }[];
}

/** The APIs that a cluster serves at one moment. */
export interface Catalog {
  readonly version: string;
  /** The entries look like `apps/v1` and `apps/v1/Deployment`, as in a chart's Capabilities. */
  readonly apis: readonly string[];
  /** The names of resources, such as `deployments.apps`, by `kindKey`. */
  readonly resources: ReadonlyMap<string, string>;
}

export const kindKey = (apiVersion: string, kind: string): string => `${currentGroupOf(apiVersion, kind)}/${kind}`;

const accept = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(',');

/** Reads what a cluster serves. Every signed-in user is allowed to. */
export async function readCatalog(client: KubeClient, signal: AbortSignal): Promise<Catalog> {
  const [{ gitVersion }, ...lists] = await Promise.all([
    client.call<{ gitVersion: string }>('GET', '/version', { signal }),
    client.call<GroupList>('GET', '/api', { accept, signal }),
    client.call<GroupList>('GET', '/apis', { accept, signal }),
  ]);
  const served = lists
    .flatMap(({ items = [] }) => items)
    .flatMap(({ metadata: { name: group }, versions }) =>
      versions.flatMap(({ version, resources = [] }) =>
        resources.map(({ resource, responseKind }) => ({
          apiVersion: group ? `${group}/${version}` : version,
          kind: responseKind?.kind ?? '',
          resource: group ? `${resource}.${group}` : resource,
        })),
      ),
    );
  return {
    version: gitVersion,
    apis: [...new Set(served.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))].sort(),
    resources: new Map(served.map(({ apiVersion, kind, resource }) => [kindKey(apiVersion, kind), resource])),
  };
}

/**
 * Returns the name of a kind's resource. A kind that is not served yet gets the name that its CRD would have by
 * convention.
 */
export function resourceNameOf({ resources }: Pick<Catalog, 'resources'>, apiVersion: string, kind: string): string {
  return resources.get(kindKey(apiVersion, kind)) ?? [pluralOf(kind), groupOf(apiVersion)].filter(Boolean).join('.');
}
