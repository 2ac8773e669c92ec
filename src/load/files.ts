import { dirname, join, relative, resolve } from 'node:path';
import type { FileTree, SourceFiles } from '../sources/source.ts';
import { decodeText } from '../system/files/decode-text.ts';
import { readStream, refuseLargerThan } from '../system/files/read-text.ts';

const maxFileBytes = 64 * 1024 * 1024;

export interface SourceFile {
  /** The path as the user wrote it, for messages. */
  readonly name: string;
  /** The folder that paths in the file are relative to. */
  readonly folder: string;
  /** True if the user named the file's folder and not the file. */
  readonly found: boolean;
  read(limit?: number): Promise<string>;
}

export const absolutePath = (tree: FileTree, ...parts: string[]): string => resolve(tree.workingDirectory, ...parts);

export const displayPath = (tree: FileTree, absolute: string): string => relative(tree.workingDirectory, absolute);

export const isFolder = async (tree: FileTree, path: string): Promise<boolean> =>
  (await tree.stat(path).catch(() => undefined))?.type === 'folder';

export const namesIn = async (tree: FileTree, folder: string): Promise<string[]> =>
  (await tree.list(folder)).map(({ name }) => name).sort();

export async function readTreeText(tree: FileTree, path: string, limit = maxFileBytes): Promise<string> {
  refuseLargerThan(limit, (await tree.stat(path)).size);
  return decodeText(await tree.read(path));
}

const fileAt = (tree: FileTree, name: string, { found }: { found: boolean }): SourceFile => ({
  name,
  folder: dirname(name),
  found,
  read: (limit) => readTreeText(tree, name, limit),
});

/** Returns each file once, even if it is named twice. A missing file is listed, and fails when it is read. */
export async function listFiles(source: SourceFiles): Promise<SourceFile[]> {
  const { tree, paths, stdin } = source;
  const files = new Map<string, SourceFile>();
  for (const path of paths) {
    if (path === '-' && stdin) {
      const read = (limit = maxFileBytes) => readStream(stdin, limit);
      files.set(path, { name: 'standard input', folder: '.', found: false, read });
    } else {
      const named = (await isFolder(tree, path)) ? await filesIn(source, path) : [fileAt(tree, path, { found: false })];
      for (const file of named) files.set(absolutePath(tree, file.name), file);
    }
  }
  return [...files.values()];
}

/** Returns the YAML and JSON files of a folder. Hidden files are left out, and so are the folders of charts below it. */
async function filesIn(source: SourceFiles, folder: string, depth = 0): Promise<SourceFile[]> {
  const { tree, recursive } = source;
  const entries = (await tree.list(folder)).filter(({ name }) => !name.startsWith('.'));
  if (depth > 0 && entries.some(({ name }) => name === 'Chart.yaml')) return [];
  const files: SourceFile[] = [];
  for (const entry of entries.sort((a, b) => a.name.localeCompare(b.name))) {
    const path = join(folder, entry.name);
    if (entry.isFolder) files.push(...(recursive ? await filesIn(source, path, depth + 1) : []));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push(fileAt(tree, path, { found: true }));
  }
  return files;
}
