import { readCatalog, resourceOf } from '../../kube/catalog.ts';
import type { KubeClient } from '../../kube/client.ts';
import { groupOf, pathOf } from '../../kube/objects.ts';
import { type Kind, partKinds } from './check/kinds.ts';
import type { Mesh } from './objects.ts';

/** Lists a cluster once. A kind that it does not serve has no objects. */
export async function readMesh(client: KubeClient, kinds: readonly Kind[], signal: AbortSignal): Promise<Mesh> {
  const catalog = await readCatalog(client, signal);
  const list = async ({ group, kind, namespace }: Kind): Promise<object[]> => {
    const versions = catalog.apis
      .filter((api) => api.endsWith(`/${kind}`))
      .map((api) => api.slice(0, -kind.length - 1));
    const apiVersion = versions.find((each) => groupOf(each) === group);
    if (!apiVersion) return [];
    const [plural = ''] = resourceOf(catalog, apiVersion, kind).split('.');
    const { items } = await client.list<object>(pathOf({ apiVersion, plural }, { namespace }), { signal });
    return items.map((item) => ({ ...item, apiVersion, kind }));
  };
  const [parts, others] = await Promise.all([
    Promise.all(partKinds.map(async (each) => [each.part, await list(each)])),
    Promise.all(kinds.map(list)),
  ]);
  return { ...Object.fromEntries(parts), configuration: others.flat() };
}
