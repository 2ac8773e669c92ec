import { lstat, realpath } from 'node:fs/promises';
import { dirname, relative, resolve, sep } from 'node:path';
import { type FileTree, ForbiddenPath } from '../source.ts';
import { directoryTree } from './directory.ts';
import { runKustomize } from './kustomize.ts';

const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(folder + sep);

/**
 * Offers the files under `folder`, and no others. Symbolic links are followed as long as they stay there.
 * `submodules` are folders whose files were not fetched. They are refused, since an empty folder could prune.
 */
export async function checkoutTree(
  folder: string,
  env: NodeJS.ProcessEnv,
  submodules: readonly string[] = [],
): Promise<FileTree> {
  const root = await realpath(folder);
  const files = directoryTree();
  const { PATH, SLUICE_KUSTOMIZE } = env;

  function refuseOutside(path: string, message: string): void {
    if (!isWithin(root, path)) throw new ForbiddenPath(message);
    const submodule = submodules.find((each) => isWithin(resolve(root, each), path));
    if (submodule) throw new ForbiddenPath(`${submodule} is a Git submodule, which a Source does not fetch`);
  }

  /** Returns the real path. A link that leads nowhere is refused like one that leads out, and so reveals nothing. */
  async function confine(path: string): Promise<string> {
    const absolute = resolve(root, path);
    refuseOutside(absolute, 'it is outside the repository, and a Source reads nothing there');
    const badLink = `${relative(root, absolute)} is, or is under, a symbolic link that does not lead to a file of the repository`;
    const real = await realpath(absolute).catch(async (error) => {
      await confine(dirname(absolute));
      throw (await lstat(absolute).catch(() => undefined)) ? new ForbiddenPath(badLink) : error;
    });
    refuseOutside(real, badLink);
    return real;
  }

  return {
    workingDirectory: root,
    stat: async (path) => files.stat(await confine(path)),
    list: async (path) => files.list(await confine(path)),
    read: async (path) => files.read(await confine(path)),
    realPath: confine,
    kustomize: async (path) =>
      runKustomize(await confine(path), { PATH, SLUICE_KUSTOMIZE }).catch((error) => {
        // The checkout is in another place each time, and the same failure must give the same message.
        throw new Error(error.message.replaceAll(root + sep, '').replaceAll(root, '.'));
      }),
  };
}
