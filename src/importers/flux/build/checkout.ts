// The Git checkout that the user's files are in.
import { dirname, join } from 'node:path';
import { readTreeText } from '../../../load/files.ts';
import type { FileTree } from '../../../sources/source.ts';
import { repositoryKey } from '../../repository-url.ts';

export interface Checkout {
  /** The folder that `-f` names, and those above it up to the root of its checkout. The nearest is first. */
  readonly folders: readonly string[];
  /** Left out if the folder is in no checkout. */
  readonly root?: string;
  /** The repositories that the checkout fetches from, as `repositoryOf` names them. */
  readonly remotes: readonly string[];
  readonly branch?: string;
}

/** A repository on this machine has no address that Flux could have too. */
export const repositoryOf = (url: string): string | undefined =>
  /^([./]|file:)/.test(url) ? undefined : repositoryKey(url);

export async function checkoutOf(tree: FileTree, folder: string): Promise<Checkout> {
  const folders = [folder];
  for (let root = folder; ; root = dirname(root)) {
    if (await tree.stat(join(root, '.git')).then(Boolean, () => false)) {
      const read = (name: string): Promise<string> => readTreeText(tree, join(root, '.git', name)).catch(() => '');
      const urls = [...(await read('config')).matchAll(/^\s*url\s*=\s*(\S+)/gm)];
      const branch = /^ref: refs\/heads\/(\S+)/.exec(await read('HEAD'))?.[1];
      return { folders, root, branch, remotes: urls.flatMap(([, url = '']) => repositoryOf(url) ?? []) };
    }
    if (dirname(root) === root) return { folders, remotes: [] };
    folders.push(dirname(root));
  }
}
