import { isMapping, type Mapping } from '../../../model/values/merge.ts';

export type KeyPath = readonly string[];

/** Stands for every key of a mapping, as `range` or `index` with a computed key reads it. */
export const anyKey = '\0';

/** The keys that a chart knows at one place in its values. */
export class KeyTree {
  readonly keys = new Map<string, KeyTree>();
  /** The chart uses whatever is here, as `toYaml` does. */
  isFreeForm = false;
  /** The key is in values.yaml or values.schema.json. */
  isDeclared = false;

  /** Returns the tree of a key, and adds the key if it is new. */
  at(key: string): KeyTree {
    const tree = this.keys.get(key) ?? new KeyTree();
    this.keys.set(key, tree);
    return tree;
  }

  add(other: KeyTree): void {
    this.isFreeForm ||= other.isFreeForm;
    this.isDeclared ||= other.isDeclared;
    for (const [key, tree] of other.keys) this.at(key).add(tree);
  }

  /** Lists the keys at every depth that have a name of their own. */
  list(path: KeyPath = []): { path: KeyPath; tree: KeyTree }[] {
    return [...this.keys].flatMap(([key, tree]) =>
      key === anyKey ? [] : [{ path: [...path, key], tree }, ...tree.list([...path, key])],
    );
  }
}

/** Null and an empty mapping ask for nothing, so nothing is lost if they are ignored. */
const setsNothing = (value: unknown): boolean =>
  value === null || (isMapping(value) && Object.values(value).every(setsNothing));

/** Returns the outermost keys in `values` that none of the trees knows. The items of lists are not looked at. */
export function unknownKeys(values: Mapping, trees: readonly KeyTree[], path: KeyPath = []): KeyPath[] {
  if (trees.some(({ isFreeForm }) => isFreeForm)) return [];
  // Where a chart names no inner key, nothing says which ones it expects.
  if (path.length > 0 && trees.every(({ keys }) => keys.size === 0)) return [];
  return Object.entries(values).flatMap(([key, value]) => {
    const inner = trees.flatMap(({ keys }) => [keys.get(key) ?? [], keys.get(anyKey) ?? []].flat());
    if (inner.length === 0) return setsNothing(value) ? [] : [[...path, key]];
    return isMapping(value) ? unknownKeys(value, inner, [...path, key]) : [];
  });
}

export const valueAt = (values: unknown, path: KeyPath): unknown =>
  path.reduce((inner, key) => (isMapping(inner) ? inner[key] : undefined), values);

/** Returns whether the chart knows the key at `path`, whatever is inside that key. */
export function knows(tree: KeyTree, path: KeyPath): boolean {
  const values = path.reduceRight<unknown>((inner, key) => ({ [key]: inner }), true);
  return isMapping(values) && unknownKeys(values, [tree]).length === 0;
}

export function withoutKeys(values: Mapping, paths: readonly KeyPath[]): Mapping {
  const copy = JSON.parse(JSON.stringify(values));
  for (const path of paths) Reflect.deleteProperty(Object(valueAt(copy, path.slice(0, -1))), path.at(-1) ?? '');
  return copy;
}
