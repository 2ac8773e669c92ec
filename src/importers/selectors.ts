import type { Selector } from '../model/expressions/selector.ts';

export const noCluster: Selector = { cel: 'false' };

type Requirement = NonNullable<Selector['matchExpressions']>[number];

const requirementsOf = ({ matchLabels = {}, matchExpressions = [] }: Selector): Requirement[] => [
  ...Object.entries(matchLabels).map(([key, value]): Requirement => ({ key, operator: 'In', values: [value] })),
  ...matchExpressions,
];

function asCel({ key, operator, values }: Requirement): string {
  const has = `${JSON.stringify(key)} in cluster.labels`;
  const isAmong = `${has} && cluster.labels[${JSON.stringify(key)}] in ${JSON.stringify(values)}`;
  return { In: isAmong, NotIn: `!(${isAmong})`, Exists: has, DoesNotExist: `!(${has})` }[operator];
}

/**
 * Returns a selector for the clusters that any of `selectors` selects. It uses CEL only where labels are not enough.
 */
export function unionOfSelectors(selectors: readonly Selector[]): Selector {
  const alternatives = selectors.filter((each) => each !== noCluster);
  if (alternatives.length <= 1) return alternatives[0] ?? noCluster;
  const lists = alternatives.map(requirementsOf);
  const key = lists[0]?.[0]?.key ?? '';
  const isOneLabel = lists.every(([only, ...more]) => only?.key === key && only.operator === 'In' && more.length === 0);
  if (isOneLabel && alternatives.every(({ cel }) => cel === undefined)) {
    const values = [...new Set(lists.flat().flatMap((each) => each.values ?? []))];
    return { matchExpressions: [{ key, operator: 'In', values }] };
  }
  const terms = alternatives.map((each) => [
    ...requirementsOf(each).map(asCel),
    ...(each.cel ? [`(${each.cel})`] : []),
  ]);
  return { cel: terms.map((all) => `(${all.join(' && ')})`).join(' || ') };
}
