import { keyOf, type ObjectMeta } from '../../../model/kubernetes/schemas.ts';

/** Returns the entry for `key`, and creates it on first use. */
export function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOfItem: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) entryOf(groups, keyOfItem(item), () => []).push(item);
  return groups;
}

export const byKey = <Item extends { metadata: ObjectMeta }>(items: readonly Item[]): Map<string, Item> =>
  new Map(items.map((item) => [keyOf(item), item]));
