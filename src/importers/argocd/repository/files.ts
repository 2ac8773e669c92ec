import { join, relative, sep } from 'node:path';
import { readTreeText } from '../../../load/files.ts';
import type { FileTree } from '../../../sources/source.ts';
import { plainCause } from '../../../system/files/read-text.ts';
import type { Field } from '../field.ts';

export const exists = (tree: FileTree, path: string): Promise<boolean> => tree.stat(path).then(Boolean, () => false);

/** Returns all that is in a folder and below it, in order, with paths relative to the folder. Links are not followed. */
export async function entriesBelow(tree: FileTree, folder: string): Promise<{ path: string; isFolder: boolean }[]> {
  const entries = await tree.list(folder).catch(() => []);
  const found = [];
  for (const { name, isFolder } of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (name === '.git') continue;
    found.push({ path: name, isFolder });
    for (const below of isFolder ? await entriesBelow(tree, join(folder, name)) : [])
      found.push({ ...below, path: `${name}/${below.path}` });
  }
  return found;
}

export const isWithin = (root: string, path: string): boolean => relative(root, path).split(sep)[0] !== '..';

/** Reads a file of a repository. As in Argo CD, a link must not lead out of the repository. */
export async function readInRepository(tree: FileTree, root: string, path: string, field: Field): Promise<string> {
  const cannotRead = (error: unknown) => field.fail(`cannot read ${relative(root, path)}: ${plainCause(error)}`);
  const real = await tree.realPath(path).catch(cannotRead);
  if (!isWithin(await tree.realPath(root), real)) field.fail(`${relative(root, path)} is outside the repository`);
  return readTreeText(tree, path).catch(cannotRead);
}
