import type { Node, Taint } from '../../../model/kubernetes/schemas.ts';
import { formatTaint, missingTaints, sameTaint, taintsOf } from '../../../model/kubernetes/taints.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { Resource } from '../../../model/resources/resource.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { policyRecordsOn, policySelectsNode } from '../../../nodes/marks/decide/policy-records.ts';
import { idleNodes, misplacedPods, needlessTolerations, unownedTaints } from '../../../nodes/scheduling/audit.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import { namesOf } from '../../../nodes/scheduling/taint-check/scenario.ts';
import type { TaintContent } from '../spec/schema.ts';

export type TaintPolicyResource = Resource<TaintContent>;

/**
 * Returns the findings of `taint audit` for one cluster. `policies` are the ones that select it. They are unknown for a
 * cluster that is not registered, so the records that policies have left on its nodes are used instead.
 */
export function auditCluster(snapshot: Snapshot, policies?: readonly TaintPolicyResource[]): Finding[] {
  const known = new Map(policies?.map(({ metadata, spec }) => [metadata.name, spec]));
  const contents = policies ? known : recordedPolicies(snapshot.nodes);
  const isOwned = (taint: Taint, node: Node) =>
    [...contents].some(([name, content]) => {
      const taints = [
        ...(policySelectsNode(content, node) ? content.taints : []),
        ...(policyRecordsOn(node).get(name)?.taints ?? []),
      ];
      return taints.some((each) => sameTaint(each, taint));
    });
  const expected = [...contents.values()].flatMap(({ taints }) => taints);
  return [
    ...[...contents].flatMap(([name, content]) => driftFindings(snapshot.nodes, name, content)),
    ...unownedTaints(snapshot, isOwned),
    ...needlessTolerations(snapshot, expected),
    ...misplacedPods(snapshot),
    ...idleNodes(snapshot),
  ];
}

function recordedPolicies(nodes: readonly Node[]): Map<string, TaintContent> {
  const records = nodes.flatMap((node) => [...policyRecordsOn(node)]);
  return new Map(
    records.map(([name, record]) => [name, { ...record, taints: [...record.taints, ...(record.found ?? [])] }]),
  );
}

function driftFindings(nodes: readonly Node[], name: string, content: TaintContent): Finding[] {
  const object = `taint/${name}`;
  const differenceOn = (node: Node): string => {
    const wanted = policySelectsNode(content, node) ? content.taints : [];
    const missing = missingTaints(wanted, taintsOf(node));
    const extra = missingTaints(policyRecordsOn(node).get(name)?.taints ?? [], wanted).filter(
      (each) => missingTaints([each], taintsOf(node)).length === 0,
    );
    return [
      ...missing.map((each) => `${formatTaint(each)} is missing`),
      ...extra.map((each) => `${formatTaint(each)} is left over`),
    ].join(' and ');
  };
  const owner = content.owner ? ` The policy's owner is ${content.owner}.` : '';
  return [...groupBy(nodes, differenceOn)].flatMap(([difference, alike]): Finding | [] => {
    const message = `For ${object}, ${difference} on ${namesOf(alike)}.${owner}`;
    return difference ? { severity: 'Warning', code: 'TaintDrift', object, message } : [];
  });
}
