import { readdir, readFile, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { type Block, blockOfText, itemsOf, textOf, topLevelFields, valueIn } from './outline.ts';

/** Returns the file at `path`, or the state files of the folder there. */
export async function stateFilesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  return (await readdir(path)).filter((name) => /\.ya?ml(\.gotmpl)?$/.test(name)).map((name) => join(path, name));
}

export const basesNamedIn = (file: Block): string[] =>
  topLevelFields(file, 'bases').flatMap((field) => [valueIn(field)].flat().filter((each) => typeof each === 'string'));

const readBlock = async (path: string): Promise<Block> => blockOfText(path, await readFile(path, 'utf8'));

/** Reads the files that a state file names, as far as they are local and exist. */
export async function readFilesBeside(file: string, names: readonly string[]): Promise<Block[]> {
  const paths = new Set(names.map((name) => resolve(dirname(file), name)));
  return (await Promise.all([...paths].map((path) => readBlock(path).catch(() => [])))).flat();
}

/** Returns the text of a state file, and then that of its local bases. `moreBases` are those that a template names. */
export async function readSources(file: string, moreBases: readonly string[] = []): Promise<[Block, ...Block[]]> {
  const own = await readBlock(file);
  return [own, ...(await readFilesBeside(file, [...basesNamedIn(own), ...moreBases]))];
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
