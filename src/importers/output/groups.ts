import { canonicalJson } from '../../model/values/digest.ts';

export type Group<Item> = readonly [Item, ...Item[]];

/** Groups the items by a key that may be any JSON. The groups are in the order of their first items. */
export function groupsInOrder<Item>(items: readonly Item[], by: (item: Item) => unknown): Group<Item>[] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = canonicalJson([by(item)]);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Groups the items by a key, and returns the largest group first. */
export const groupsOf = <Item>(items: readonly Item[], by: (item: Item) => unknown): Group<Item>[] =>
  groupsInOrder(items, by).sort((a, b) => b.length - a.length);
