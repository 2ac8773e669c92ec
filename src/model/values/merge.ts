export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Merges as helm merges values files: mappings key by key, while anything else, lists and null included, replaces. */
export function mergeMappings(layers: readonly (Mapping | undefined)[]): Mapping {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const below = merged.get(key);
    merged.set(key, isMapping(below) && isMapping(value) ? mergeMappings([below, value]) : value);
  }
  return Object.fromEntries(merged);
}

/** `nestedAt('a.b', 1)` is `{ a: { b: 1 } }`. */
export const nestedAt = (path: string, value: unknown): Mapping =>
  path.split(/(?<!\\)\./).reduceRight((inner, key) => ({ [key.replaceAll('\\.', '.')]: inner }), value) as Mapping;

/** Lists every string and number in `value`, at any depth, as text. */
export function textsIn(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}
