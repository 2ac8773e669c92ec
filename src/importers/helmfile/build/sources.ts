import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { type Block, blockOfText, itemsOf, textOf, topLevelFields, valueIn } from './outline.ts';

export const basesNamedIn = (file: Block): string[] =>
  topLevelFields(file, 'bases').flatMap((field) => [valueIn(field)].flat().filter((each) => typeof each === 'string'));

/** Returns the text of a state file, and then that of its local bases. `moreBases` are those that a template names. */
export async function readSources(file: string, moreBases: readonly string[] = []): Promise<[Block, ...Block[]]> {
  const read = async (path: string) => blockOfText(path, await readFile(path, 'utf8'));
  const own = await read(file);
  const paths = new Set([...basesNamedIn(own), ...moreBases].map((base) => resolve(dirname(file), base)));
  const bases = await Promise.all([...paths].map((path) => read(path).catch(() => [])));
  return [own, ...bases.flat()];
}

const scalarIn = (item: Block, key: string): string | undefined =>
  new RegExp(`(?:^[ -]*|[{,] *)${key}: *["']?([^\\s"',}]+)`, 'm').exec(textOf(item))?.[1];

/** Finds the items of a top-level list, such as `releases`, by their names. */
export class NamedItems {
  readonly #byName = new Map<string | undefined, Block[]>();
  readonly #fallback: Block;

  constructor(sources: readonly [Block, ...Block[]], key: string) {
    const lists = sources.flatMap((file) => topLevelFields(file, key));
    for (const item of lists.flatMap(itemsOf)) {
      const name = scalarIn(item, 'name');
      this.#byName.set(name, [...(this.#byName.get(name) ?? []), item]);
    }
    const templated = [...this.#byName].flatMap(([name, items]) => (name?.includes('{{') === false ? [] : items));
    const nearest = lists[0] ?? sources[0];
    this.#fallback = (templated.length === 1 && templated[0]) || { ...nearest, end: nearest.start + 1 };
  }

  /** Of several items with this name, returns the one with most of `fields`. Without any, returns the nearest line. */
  find(name: string, fields: Record<string, string | undefined> = {}): Block {
    const matches = (item: Block): number =>
      Object.entries(fields).filter(([key, value]) => scalarIn(item, key) === value).length;
    return this.#byName.get(name)?.toSorted((a, b) => matches(b) - matches(a))[0] ?? this.#fallback;
  }
}
