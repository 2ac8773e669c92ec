import type { LabelSelector, ObjectMeta } from '../../../model/kubernetes/schemas.ts';
import { entryOf } from './collections.ts';

/** Stands for every namespace. */
export const anyNamespace = '*';

/**
 * Selectors and objects meet at addresses, so that neither is tried against all of the other. An object lives at
 * several, and what a selector matches is found at exactly one of the selector's.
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

/** Lists by address. They only grow, so a reader can keep its place in one. */
export class LabelIndex<Item> {
  readonly #lists = new Map<string, Item[]>();

  add(addresses: readonly string[], item: Item): void {
    for (const address of addresses) this.listAt(address).push(item);
  }

  listAt(address: string): Item[] {
    return entryOf(this.#lists, address, () => []);
  }

  /** The items that were added under a selector that may match this object. */
  near(metadata: ObjectMeta): Item[] {
    if (this.#lists.size === 0) return [];
    return indexKeysOfObject(metadata).flatMap((address) => this.#lists.get(address) ?? []);
  }
}
