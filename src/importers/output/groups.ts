import { canonicalJson } from '../../model/values/digest.ts';
import { groupBy, type NonEmpty } from '../../model/values/maps.ts';

export type Group<Item> = Readonly<NonEmpty<Item>>;

/** Groups the items by a key that may be any JSON. The groups are in the order of their first items. */
export const groupsInOrder = <Item>(items: readonly Item[], by: (item: Item) => unknown): Group<Item>[] => [
  ...groupBy(items, (item) => canonicalJson(by(item))).values(),
];

/** Groups the items by a key, and returns the largest group first. */
export const groupsOf = <Item>(items: readonly Item[], by: (item: Item) => unknown): Group<Item>[] =>
  groupsInOrder(items, by).sort((a, b) => b.length - a.length);

/** Returns the first item for each key, which by default is the item's own JSON. */
export const distinctBy = <Item>(items: readonly Item[], by: (item: Item) => unknown = (item) => item): Item[] =>
  groupsInOrder(items, by).map(([first]) => first);
