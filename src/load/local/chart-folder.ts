import { join } from 'node:path';
import ignore from 'ignore';
import type { FileTree } from '../../sources/source.ts';
import { decodeText } from '../../system/files/decode-text.ts';
import { type FileSet, sizeGuard } from '../../system/files/file-set.ts';
import { namesIn } from '../files.ts';

/** Reads all files below `root`, and follows symbolic links. `ignoreFile` is a file in `root` with .gitignore patterns. */
export async function readChartFolder(tree: FileTree, root: string, ignoreFile?: string): Promise<FileSet> {
  const hasRules = ignoreFile !== undefined && (await namesIn(tree, root)).includes(ignoreFile);
  const rules = ignore({ ignorecase: false }).add(
    ['.git', hasRules ? decodeText(await tree.read(join(root, ignoreFile))) : ''].join('\n'),
  );
  const files = new Map<string, Buffer>();
  const count = sizeGuard();
  const walk = async (folder: string, above: readonly string[]): Promise<void> => {
    const real = await tree.realPath(join(root, folder));
    if (above.includes(real)) throw new Error(`${folder} is a link to a folder above it`);
    for (const name of await namesIn(tree, real)) {
      const path = folder + name;
      if (rules.ignores(path)) continue;
      const { type, size } = await tree.stat(join(root, path));
      if (type === 'folder' && !rules.ignores(`${path}/`)) await walk(`${path}/`, [...above, real]);
      if (type !== 'file') continue;
      count(size);
      files.set(path, await tree.read(join(root, path)));
    }
  };
  await walk('', []);
  return files;
}
