import type { LabelSelector, ObjectMeta } from '../../../model/kubernetes/schemas.ts';
import { entryOf } from '../../../model/values/maps.ts';

/** In an index key, this stands for every namespace. */
export const anyNamespace = '*';

/**
 * Returns the keys under which an object is indexed. Selectors have keys too, so that not every selector is tried
 * against every object. An object that a selector matches shares exactly one key with it.
 */
export function indexKeysOfObject({ namespace = '', labels = {} }: ObjectMeta): string[] {
  const pairs = ['', ...Object.entries(labels).map(([key, value]) => `${key}=${value}`)];
  return pairs.flatMap((pair) => [`${namespace} ${pair}`, `${anyNamespace} ${pair}`]);
}

export function indexKeysOfSelector(namespaces: readonly string[], selector: LabelSelector): string[] {
  const [label] = Object.entries(selector.matchLabels ?? {});
  const set = selector.matchExpressions?.find(({ operator }) => operator === 'In');
  const pairs = label ? [label.join('=')] : (set?.values?.map((value) => `${set.key}=${value}`) ?? ['']);
  return [...new Set(namespaces.flatMap((namespace) => pairs.map((pair) => `${namespace} ${pair}`)))];
}

/** Holds a list of items for each index key. The lists only grow, so a reader can keep its position in one. */
export class LabelIndex<Item> {
  readonly #lists = new Map<string, Item[]>();

  add(indexKeys: readonly string[], item: Item): void {
    for (const indexKey of indexKeys) this.listAt(indexKey).push(item);
  }

  listAt(indexKey: string): Item[] {
    return entryOf(this.#lists, indexKey, () => []);
  }

  /** Returns the items that were added under a selector that may match this object. */
  near(metadata: ObjectMeta): Item[] {
    if (this.#lists.size === 0) return [];
    return indexKeysOfObject(metadata).flatMap((indexKey) => this.#lists.get(indexKey) ?? []);
  }
}
