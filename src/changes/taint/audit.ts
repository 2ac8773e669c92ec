import type { Finding } from '../../model/reporting/reason.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { idleNodes, misplacedPods, needlessTolerations, unownedTaints } from '../../nodes/scheduling/audit.ts';
import { lacking } from '../../nodes/scheduling/check/edit.ts';
import { namesOf } from '../../nodes/scheduling/check/scenario.ts';
import { groupBy } from '../../nodes/scheduling/collections.ts';
import type { Node, Taint } from '../../nodes/scheduling/objects.ts';
import type { Snapshot } from '../../nodes/scheduling/snapshot.ts';
import { formatTaint, sameTaint, taintsOf } from '../../nodes/scheduling/taints.ts';
import { recordsOn, selectsNode } from './plan-node.ts';
import type { TaintContent } from './schema.ts';

export type Policy = Resource<TaintContent>;

/**
 * `policies` are those that select the cluster. For a cluster that is not registered they are not known, and the
 * records that policies have left on its nodes stand in for them.
 */
export function auditCluster(snapshot: Snapshot, policies?: readonly Policy[]): Finding[] {
  const known = new Map(policies?.map(({ metadata, spec }) => [metadata.name, spec]));
  const contents = policies ? known : recordedPolicies(snapshot.nodes);
  const isOwned = (taint: Taint, node: Node) =>
    [...contents].some(([name, content]) => {
      const taints = [
        ...(selectsNode(content, node) ? content.taints : []),
        ...(recordsOn(node).get(name)?.taints ?? []),
      ];
      return taints.some((each) => sameTaint(each, taint));
    });
  const expected = [...contents.values()].flatMap(({ taints }) => taints);
  return [
    ...[...contents].flatMap(([name, content]) => drift(snapshot.nodes, name, content)),
    ...unownedTaints(snapshot, isOwned),
    ...needlessTolerations(snapshot, expected),
    ...misplacedPods(snapshot),
    ...idleNodes(snapshot),
  ];
}

function recordedPolicies(nodes: readonly Node[]): Map<string, TaintContent> {
  const records = nodes.flatMap((node) => [...recordsOn(node)]);
  return new Map(
    records.map(([name, record]) => [name, { ...record, taints: [...record.taints, ...(record.found ?? [])] }]),
  );
}

function drift(nodes: readonly Node[], name: string, content: TaintContent): Finding[] {
  const object = `taint/${name}`;
  const differenceOn = (node: Node): string => {
    const wanted = selectsNode(content, node) ? content.taints : [];
    const missing = lacking(wanted, taintsOf(node));
    const extra = lacking(recordsOn(node).get(name)?.taints ?? [], wanted).filter(
      (each) => lacking([each], taintsOf(node)).length === 0,
    );
    return [
      ...missing.map((each) => `${formatTaint(each)} is missing`),
      ...extra.map((each) => `${formatTaint(each)} is left over`),
    ].join(' and ');
  };
  const owner = content.owner ? ` Its owner is ${content.owner}.` : '';
  return [...groupBy(nodes, differenceOn)].flatMap(([difference, alike]): Finding | [] => {
    const message = `For ${object}, ${difference} on ${namesOf(alike)}.${owner}`;
    return difference ? { severity: 'Warning', code: 'TaintDrift', object, message } : [];
  });
}
