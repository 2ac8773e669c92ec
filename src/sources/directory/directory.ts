import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import type { FileTree, SourceFiles } from '../source.ts';
import { runKustomize } from './kustomize.ts';

/** Offers the files of this machine. Kustomize is run only if `env` is given. */
export const fromDirectory = (selection: Omit<SourceFiles, 'tree'>): SourceFiles => ({
  ...selection,
  tree: directoryTree(selection.env),
});

export const directoryTree = (env?: NodeJS.ProcessEnv): FileTree => ({
  workingDirectory: process.cwd(),
  async stat(path) {
    const stats = await stat(path);
    return { type: stats.isDirectory() ? 'folder' : stats.isFile() ? 'file' : 'other', size: stats.size };
  },
  async list(folder) {
    const entries = await readdir(folder, { withFileTypes: true });
    return entries.map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
  },
  realPath: (path) => realpath(path),
  read: (path) => readFile(path),
  kustomize: env && ((folder) => runKustomize(folder, env)),
});
