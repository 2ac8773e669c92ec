import type { KeyPath } from './key-tree.ts';

/** Returns what the chart renders without these keys, or undefined if it fails or no more runs are allowed. */
export type RenderWithout = (keys: readonly KeyPath[]) => Promise<string | undefined>;

/**
 * Returns those of the keys that can be removed without a change in what the chart renders. That takes two runs, a
 * third if the output has random parts, and more only if some of the keys do matter.
 */
export async function keysWithoutEffect(keys: readonly KeyPath[], render: RenderWithout): Promise<KeyPath[]> {
  const linesWithout = async (some: readonly KeyPath[]) => (await render(some))?.split('\n');
  const original = await linesWithout([]);
  if (!original) return [];
  let repeated: string[] | undefined;

  const isUnchanged = async (lines: readonly string[] | undefined): Promise<boolean> => {
    if (lines?.length !== original.length) return false;
    if (lines.every((line, at) => line === original[at])) return true;
    // A line that differs between two runs with the same values is random, or holds the time.
    repeated ??= await linesWithout([]);
    return (
      repeated?.length === original.length &&
      lines.every((line, at) => line === original[at] || repeated?.[at] !== original[at])
    );
  };
  const search = async (some: readonly KeyPath[]): Promise<KeyPath[]> => {
    if (await isUnchanged(await linesWithout(some))) return [...some];
    if (some.length === 1) return [];
    const half = Math.ceil(some.length / 2);
    return [...(await search(some.slice(0, half))), ...(await search(some.slice(half)))];
  };
  return search(keys);
}
