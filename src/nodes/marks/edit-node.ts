import { hasStatus } from '../../kube/client/client.ts';
import type { KubeConnection } from '../../kube/connections.ts';
import { type KubeObject, nodes, pathOf } from '../../model/kubernetes/objects.ts';
import type { Node } from '../../model/kubernetes/schemas.ts';
import { watchSourceOf } from '../read-snapshot.ts';
import { changesNode, type NodeEdit } from './decide/node-edit.ts';

const maxTries = 10;

const versionOf = ({ metadata }: KubeObject): number => Number(metadata.resourceVersion);

/**
 * Patches a node only if it has not changed since it was read, and otherwise reads it and calls `edit` again. Taints
 * are one list, so a plain patch would drop those of another writer. Nothing is written if nothing would change.
 * Resolves once a watched snapshot shows the result, to the node or to undefined if there is no such node.
 */
export async function editNode(
  { client, watches }: Pick<KubeConnection, 'client' | 'watches'>,
  name: string,
  edit: (node: Node) => NodeEdit | undefined,
  signal: AbortSignal,
): Promise<Node | undefined> {
  const path = pathOf(nodes, { name });
  const attempt = async (): Promise<Node> => {
    const node = await client.call<Node>('GET', path, { signal });
    const wanted = edit(node);
    if (!wanted || !changesNode(node, wanted)) return node;
    const { labels, annotations, ...spec } = wanted;
    const body = { metadata: { resourceVersion: node.metadata.resourceVersion, labels, annotations }, spec };
    const query = { fieldManager: 'sluice' };
    return client.call<Node>('PATCH', path, { body, query, contentType: 'application/merge-patch+json', signal });
  };
  for (let tries = 1; ; tries++) {
    try {
      const node = await attempt();
      await watches.until(watchSourceOf('nodes'), { name }, (copy) => !copy || versionOf(copy) >= versionOf(node));
      return node;
    } catch (error) {
      if (hasStatus(error, 404)) break;
      if (!hasStatus(error, 409) || tries === maxTries) throw error;
    }
  }
  await watches.until(watchSourceOf('nodes'), { name }, (copy) => !copy);
  return undefined;
}
