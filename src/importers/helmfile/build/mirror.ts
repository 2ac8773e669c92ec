import { mkdir, readdir, readlink, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

/**
 * A view of the whole file system, made of symbolic links, in which files can be replaced or added. A program that
 * reads a replaced file still finds everything else at the same relative paths, and the user's files stay untouched.
 */
export class Mirror {
  readonly #root: string;
  /** The folders that are real ones in the mirror, and not links. */
  readonly #opened = new Set<string>();

  constructor(root: string) {
    this.#root = root;
  }

  pathOf(original: string): string {
    return join(this.#root, original);
  }

  /** Turns each path of the mirror in `text` back into the original. */
  withOriginalPaths(text: string): string {
    return text.replaceAll(this.#root, '');
  }

  /** Puts a file at the mirror's path for `original`, and returns that path. */
  async write(original: string, text: string): Promise<string> {
    await this.#open(dirname(original));
    const path = this.pathOf(original);
    // Writing through the link would change the user's file.
    await rm(path, { force: true });
    await writeFile(path, text, { flag: 'wx' });
    return path;
  }

  async #open(folder: string): Promise<void> {
    if (this.#opened.has(folder)) return;
    if (dirname(folder) !== folder) await this.#open(dirname(folder));
    await rm(this.pathOf(folder), { force: true });
    await mkdir(this.pathOf(folder));
    this.#opened.add(folder);
    // A folder above the user's files, such as /home, may be closed to listing.
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      // A link of the user's must lead to the replaced files too.
      const target = entry.isSymbolicLink()
        ? this.pathOf(resolve(folder, await readlink(path).catch(() => '.')))
        : path;
      await symlink(target, this.pathOf(path));
    }
  }
}
