import { type Selector, selectsEverything } from '../model/expressions/selector.ts';
import { distinctBy, groupsInOrder } from './output/groups.ts';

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

/** A list in CEL has at most this many items. */
const maxItems = 1000;

/** Returns CEL that tells whether `subject` is one of `values`. */
export function isAmongInCel(subject: string, values: readonly string[]): string {
  if (values.length === 1) return `${subject} == ${JSON.stringify(values[0])}`;
  if (values.length <= maxItems) return `${subject} in ${JSON.stringify(values)}`;
  return `(${isAmongInCel(subject, values.slice(0, maxItems))} || ${isAmongInCel(subject, values.slice(maxItems))})`;
}

/** Returns the names of the clusters that a selector's CEL lists, if that does nothing else. */
function namesIn({ cel = '' }: Selector): string[] | undefined {
  const listed = /^cluster\.name (?:== ("[-.\w]+")|in (\["[-.\w]+"(?:,"[-.\w]+")*\]))$/.exec(cel);
  return listed ? [JSON.parse(listed[1] ?? listed[2] ?? '')].flat() : undefined;
}

/**
 * Returns a selector for the clusters that any of `selectors` selects. It uses CEL only where labels are not enough.
 */
export function unionOfSelectors(selectors: readonly Selector[]): Selector {
  const alternatives = distinctBy(selectors).filter((each) => each !== noCluster);
  if (alternatives.length <= 1) return alternatives[0] ?? noCluster;
  if (alternatives.some(selectsEverything)) return {};
  const names = alternatives.map(namesIn);
  if (names.every((each) => each !== undefined) && groupsInOrder(alternatives, requirementsOf).length === 1)
    return { ...alternatives[0], cel: isAmongInCel('cluster.name', [...new Set(names.flat())]) };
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

/** Returns a selector for the clusters that all of `selectors` select. */
export function intersectionOfSelectors(selectors: readonly (Selector | undefined)[]): Selector {
  const present = selectors.filter((each) => each !== undefined);
  const requirements = distinctBy(present.flatMap(requirementsOf));
  const matchLabels = new Map<string, string>();
  const matchExpressions: Requirement[] = [];
  for (const each of requirements) {
    const [only, ...more] = each.operator === 'In' ? (each.values ?? []) : [];
    if (only !== undefined && more.length === 0 && !matchLabels.has(each.key)) matchLabels.set(each.key, only);
    else matchExpressions.push(each);
  }
  const expressions = [...new Set(present.flatMap(({ cel }) => cel ?? []))];
  return {
    ...(matchLabels.size > 0 && { matchLabels: Object.fromEntries(matchLabels) }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
    ...(expressions.length > 0 && { cel: expressions.length > 1 ? `(${expressions.join(') && (')})` : expressions[0] }),
  };
}
