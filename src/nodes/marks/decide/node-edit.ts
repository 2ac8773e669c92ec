import type { Node, Taint } from '../../../model/kubernetes/schemas.ts';
import { sameJson } from '../../../model/values/digest.ts';

/**
 * An edit of a node. A field that is left out stays, a label or annotation of null is removed, and `taints` is the
 * whole list.
 */
export interface NodeEdit {
  readonly unschedulable?: boolean;
  readonly taints?: readonly Taint[];
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
}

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
