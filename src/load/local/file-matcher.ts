import pLimit from 'p-limit';
import { fitsAround, textAroundPlaceholders } from '../../model/expressions/substitution.ts';
import type { FileTree } from '../../sources/source.ts';
import { readYaml, YamlError } from '../../yaml/index.ts';
import { absolutePath, readTreeText } from '../files.ts';

/** This allows a file for each cluster of the largest fleet, and keeps a wrong path from being followed to its end. */
const maxMatches = 20_000;

/** No path has this character, so it can mark the places of placeholders. */
const mark = '\0';

type Entries = ReadonlyMap<string, { readonly isFolder: boolean }>;

/**
 * Finds the files that a path with placeholders could name. A file counts as missing only if its folder does not list
 * it, so that an optional file which cannot be read is an error, and is never passed over.
 */
export class FileMatcher {
  readonly #tree: FileTree;
  /** Many addons look into the same folders, so each is listed once. */
  readonly #folders = new Map<string, Promise<Entries>>();

  constructor(tree: FileTree) {
    this.#tree = tree;
  }

  /** Returns each match as `path` gives it once it is filled in. A placeholder stands for a part of one name. */
  async match(home: string, path: string): Promise<string[]> {
    const parts = textAroundPlaceholders(path);
    const segments = parts.join(mark).split('/');
    let matches = [''];
    for (const [index, segment] of segments.entries()) {
      const below = matches.map(async (prefix) => {
        const folder = absolutePath(this.#tree, home, prefix);
        const names =
          index < segments.length - 1 ? await this.#subfolders(folder, segment) : await this.#names(folder, segment);
        return names.map((name) => prefix + name);
      });
      matches = (await Promise.all(below)).flat();
      if (matches.length > maxMatches) throw new Error(`it matches more than ${maxMatches} files or folders`);
    }
    if (parts.length === 1) return matches;
    // A file that cannot be read stays a match, so that reading its values reports it by name.
    const areValues = await pLimit(16).map(matches, (each) =>
      this.#isValues(absolutePath(this.#tree, home, each)).catch(() => true),
    );
    return matches.filter((_, index) => areValues[index]);
  }

  #list(folder: string): Promise<Entries> {
    const listing =
      this.#folders.get(folder) ??
      this.#tree.list(folder).then((entries) => new Map(entries.map((entry) => [entry.name, entry])));
    this.#folders.set(folder, listing);
    return listing;
  }

  /** As in a shell, a placeholder at the start of a name matches no hidden file. */
  async #names(folder: string, segment: string): Promise<string[]> {
    const entries = await this.#list(folder);
    if (!segment.includes(mark)) return entries.has(segment) ? [segment] : [];
    return [...entries.keys()]
      .filter((name) => fitsAround(segment.split(mark), name) && (segment.startsWith('.') || !name.startsWith('.')))
      .sort();
  }

  /** Returns the names with a slash after each. */
  async #subfolders(folder: string, segment: string): Promise<string[]> {
    if (['', '.', '..'].includes(segment)) return [`${segment}/`];
    const entries = await this.#list(folder);
    const found: string[] = [];
    for (const name of await this.#names(folder, segment)) {
      const isFolder =
        entries.get(name)?.isFolder ||
        (await this.#tree.stat(absolutePath(this.#tree, folder, name))).type === 'folder';
      if (isFolder) found.push(`${name}/`);
    }
    return found;
  }

  /** A path may also match resources that lie beside the values. A Secret among them must not be stored as values. */
  async #isValues(path: string): Promise<boolean> {
    if ((await this.#tree.stat(path)).type !== 'file') return false;
    const text = await readTreeText(this.#tree, path);
    if (!text.includes('apiVersion')) return true;
    return ![...readYaml(text)].some((document) => !(document instanceof YamlError) && isResource(document.value));
  }
}

function isResource(value: unknown): boolean {
  const { apiVersion, kind, metadata, items } = Object(value);
  return Boolean(apiVersion && kind && (metadata?.name || items));
}
