import { keyOf, type ObjectMeta } from '../../../model/kubernetes/schemas.ts';

export const byKey = <Item extends { metadata: ObjectMeta }>(items: readonly Item[]): Map<string, Item> =>
  new Map(items.map((item) => [keyOf(item), item]));
