import { formatSelector, labelsMatch } from '../../../model/expressions/selector.ts';
import type { Node, NodeRequirement, NodeSelector, PodSpec } from '../../../model/kubernetes/schemas.ts';

const integer = /^[+-]?\d+$/;

function meets({ key, operator, values }: NodeRequirement, have: Record<string, string>): boolean {
  if (operator !== 'Gt' && operator !== 'Lt')
    return labelsMatch({ matchExpressions: [{ key, operator, values }] }, have);
  const [value = '', bound = ''] = [have[key], values?.[0]];
  if (!integer.test(value) || !integer.test(bound)) return false;
  return operator === 'Gt' ? Number(value) > Number(bound) : Number(value) < Number(bound);
}

/** A node matches if it meets all the requirements of any one term. A term without requirements selects nothing. */
export function matchesNodeSelector(
  { nodeSelectorTerms }: NodeSelector,
  { metadata: { name, labels = {} } }: Node,
): boolean {
  return nodeSelectorTerms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((each) => meets(each, labels)) &&
      matchFields.every((each) => meets(each, { 'metadata.name': name })),
  );
}

const requiredAffinity = ({ affinity }: PodSpec): NodeSelector | undefined =>
  affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;

/** Returns whether both the pod's nodeSelector and its required node affinity select the node. */
export function matchesNodeAffinity(spec: PodSpec, node: Node): boolean {
  const required = requiredAffinity(spec);
  return (
    labelsMatch({ matchLabels: spec.nodeSelector }, node.metadata.labels ?? {}) &&
    (!required || matchesNodeSelector(required, node))
  );
}

/** Returns the only nodes that the scheduler considers, if every term of the pod's affinity names some. */
export function namedNodes(spec: PodSpec): Set<string> | undefined {
  const names = new Set<string>();
  const terms = requiredAffinity(spec)?.nodeSelectorTerms ?? [];
  for (const { matchFields = [] } of terms) {
    const [first, ...others] = matchFields.filter(({ operator }) => operator === 'In').map(({ values = [] }) => values);
    if (!first) return undefined;
    for (const name of first) if (others.every((each) => each.includes(name))) names.add(name);
  }
  return terms.length > 0 ? names : undefined;
}

/** Returns the requirements of a pod that a node does not meet, in kubectl's selector syntax. */
export function unmetRequirements(spec: PodSpec, node: Node): string[] {
  const { name, labels = {} } = node.metadata;
  const unmet = Object.entries(spec.nodeSelector ?? {})
    .filter(([key, value]) => labels[key] !== value)
    .map(([key, value]) => `${key}=${value}`);
  const required = requiredAffinity(spec);
  if (!required || matchesNodeSelector(required, node)) return unmet;
  const perTerm = required.nodeSelectorTerms.map(({ matchExpressions = [], matchFields = [] }) => [
    ...matchExpressions.filter((each) => !meets(each, labels)),
    ...matchFields.filter((each) => !meets(each, { 'metadata.name': name })),
  ]);
  const [nearest] = perTerm.filter((term) => term.length > 0).sort((a, b) => a.length - b.length);
  return [...unmet, ...(nearest?.map(formatRequirement) ?? ['a term of its node affinity that is not empty'])];
}

function formatRequirement({ key, operator, values = [] }: NodeRequirement): string {
  if (operator === 'Gt' || operator === 'Lt') return `${key}${operator === 'Gt' ? '>' : '<'}${values[0]}`;
  return formatSelector({ matchExpressions: [{ key, operator, values }] });
}
