import { sameJson } from '../model/digest.ts';
import type { Node, Taint } from '../scheduling/objects.ts';
import { hasStatus } from './client.ts';
import type { Link } from './connections.ts';
import { nodes, pathOf } from './objects.ts';
import { sourceOf } from './snapshot.ts';

/** What is left out stays. A label or annotation of null is removed, and `taints` is the whole list. */
export interface NodeEdit {
  readonly unschedulable?: boolean;
  readonly taints?: readonly Taint[];
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
}

const mostTries = 10;

export function changesNode(node: Node, { unschedulable, taints, labels, annotations }: NodeEdit): boolean {
  const differs = (wanted: NodeEdit['labels'], have: Record<string, string> | undefined) =>
    Object.entries(wanted ?? {}).some(([key, value]) => (have?.[key] ?? null) !== value);
  return (
    (unschedulable !== undefined && unschedulable !== (node.spec?.unschedulable ?? false)) ||
    (taints !== undefined && !sameJson(taints, node.spec?.taints ?? [])) ||
    differs(labels, node.metadata.labels) ||
    differs(annotations, node.metadata.annotations)
  );
}

/**
 * Edits a node on the condition that nobody has since it was read, and otherwise reads it and asks `edit` again:
 * taints are one list, so a plain patch would drop those of another writer. Nothing is written if nothing would
 * change. Resolves, to undefined if there is no such node, once a watched snapshot shows the result.
 */
export async function editNode(
  { client, watches }: Pick<Link, 'client' | 'watches'>,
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
      await watches.catchUp(sourceOf('nodes'), node);
      return node;
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      if (!hasStatus(error, 409) || tries === mostTries) throw error;
    }
  }
}
