// The files of a commit or an artifact, held in memory. No path can lead from here to a file of this machine.
import { mkdir, realpath, symlink } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { writeFileSet } from '../system/files/file-set.ts';
import { runKustomize } from './directory/kustomize.ts';
import type { RemoteOptions } from './remote.ts';
import { type FileTree, ForbiddenPath } from './source.ts';

export type CheckoutEntry =
  | { readonly type: 'file'; readonly bytes: Buffer }
  | { readonly type: 'link'; readonly target: string }
  | { readonly type: 'submodule' };

interface Folder {
  readonly type: 'folder';
  readonly children: Map<string, Folder | CheckoutEntry>;
}

/** A file or folder, with the names that lead to it from the root. None of those is a link. */
interface Found {
  readonly names: readonly string[];
  readonly node: Folder | Extract<CheckoutEntry, { type: 'file' }>;
}

/** This is Linux's limit, which ends a circle of links. */
const maxLinks = 40;

function folderOf(entries: ReadonlyMap<string, CheckoutEntry>): Folder {
  const root: Folder = { type: 'folder', children: new Map() };
  for (const [path, entry] of entries) {
    const names = path.split('/');
    if (names.some((name) => ['', '.', '..'].includes(name))) throw new Error(`its path "${path}" leaves its folder`);
    const name = names.pop() ?? '';
    const parent = names.reduce<Folder | undefined>(subfolderOf, root);
    if (!parent || parent.children.has(name)) throw new Error(`its path "${path}" is both a file and a folder`);
    parent.children.set(name, entry);
  }
  return root;
}

/** Returns the subfolder, which is created if it is missing, or undefined if a file or link has that name. */
function subfolderOf(parent: Folder | undefined, name: string): Folder | undefined {
  const child = parent?.children.get(name) ?? { type: 'folder', children: new Map() };
  parent?.children.set(name, child);
  return parent && child.type === 'folder' ? child : undefined;
}

/** Follows `names` from a folder, as the kernel would. `trail` holds that folder and those above it, the root first. */
function walk(trail: readonly Found[], names: readonly string[], links: { followed: number }): Found[] {
  let steps = [...trail];
  for (const name of names.filter((each) => each !== '' && each !== '.')) {
    const here = steps.at(-1);
    if (here?.node.type !== 'folder') throw new Error('not a directory');
    const path = [...here.names, name];
    const node = here.node.children.get(name);
    if (name === '..' && steps.length > 1) steps.pop();
    else if (!node) throw new Error('no such file or directory');
    else if (node.type === 'link') steps = follow(steps, path.join('/'), node.target, links);
    // An empty folder in its place could prune what the submodule holds.
    else if (node.type === 'submodule')
      throw new ForbiddenPath(`${path.join('/')} is a Git submodule, which Sluice does not fetch`);
    else steps.push({ names: path, node });
  }
  return steps;
}

function follow(trail: readonly Found[], link: string, target: string, links: { followed: number }): Found[] {
  const refusal = new ForbiddenPath(`${link} is a symbolic link that does not lead to a file of the repository`);
  if (target.startsWith('/') || ++links.followed > maxLinks) throw refusal;
  try {
    return walk(trail, target.split('/'), links);
  } catch {
    throw refusal;
  }
}

/** Offers these entries, by their paths from the root. They are written to disk only if Kustomize is to read them. */
export async function checkoutTree(
  entries: ReadonlyMap<string, CheckoutEntry>,
  { folder, env: { PATH, SLUICE_KUSTOMIZE } }: Pick<RemoteOptions, 'folder' | 'env'>,
): Promise<FileTree> {
  const root = join(await realpath(folder), 'checkout');
  const top: Found = { names: [], node: folderOf(entries) };

  async function find(path: string): Promise<Found> {
    const names = relative(root, resolve(root, path)).split(sep);
    if (names[0] === '..') throw new ForbiddenPath('it is outside the repository, and Sluice reads nothing there');
    return walk([top], names, { followed: 0 }).at(-1) ?? top;
  }
  const realPath = async (path: string): Promise<string> => join(root, ...(await find(path)).names);

  /** Links come last, so that nothing is written through one. A link that leads out is not written at all. */
  async function writeToDisk(): Promise<void> {
    const files = [...entries].flatMap(([path, entry]) =>
      entry.type === 'file' ? [[path, entry.bytes] as const] : [],
    );
    await writeFileSet(new Map(files), root);
    for (const [path] of [...entries].filter(([, { type }]) => type === 'link')) {
      const target = await realPath(path).catch(() => undefined);
      if (!target) continue;
      await mkdir(dirname(join(root, path)), { recursive: true });
      await symlink(target, join(root, path));
    }
  }
  let written: Promise<void> | undefined;

  return {
    workingDirectory: root,
    realPath,
    async stat(path) {
      const { node } = await find(path);
      return { type: node.type, size: node.type === 'file' ? node.bytes.length : 0 };
    },
    async list(path) {
      const { node } = await find(path);
      if (node.type !== 'folder') throw new Error('not a directory');
      return [...node.children].map(([name, { type }]) => ({
        name,
        isFolder: type === 'folder' || type === 'submodule',
      }));
    },
    async read(path) {
      const { node } = await find(path);
      if (node.type !== 'file') throw new Error('it is a folder');
      return node.bytes;
    },
    async kustomize(path) {
      written ??= writeToDisk();
      await written;
      return runKustomize(await realPath(path), { PATH, SLUICE_KUSTOMIZE }).catch((error) => {
        // The checkout is in another place each time, and the same failure must give the same message.
        throw new Error(error.message.replaceAll(root + sep, '').replaceAll(root, '.'));
      });
    },
  };
}
