import { posix } from 'node:path';
import { changeKinds } from '../../../src/changes/index.ts';
import { documentConverters } from '../../../src/importers/index.ts';
import { load } from '../../../src/load/load.ts';

/**
 * Returns a FileTree with these files, by their paths from its root. The tree has no links and cannot run Kustomize.
 */
export function treeInMemory(files) {
  const absolute = (path) => posix.resolve('/', path);
  const contents = new Map(Object.entries(files).map(([path, content]) => [absolute(path), Buffer.from(content)]));
  const below = (folder) => {
    const prefix = posix.join(absolute(folder), '/');
    return [...contents.keys()].flatMap((path) => (path.startsWith(prefix) ? [path.slice(prefix.length)] : []));
  };
  const missing = () => Promise.reject(new Error('no such file or directory'));
  return {
    workingDirectory: '/',
    async stat(path) {
      const bytes = contents.get(absolute(path));
      if (bytes) return { type: 'file', size: bytes.length };
      return below(path).length > 0 ? { type: 'folder', size: 0 } : missing();
    },
    async list(folder) {
      const entries = new Map(below(folder).map((path) => [path.split('/')[0], path.includes('/')]));
      return [...entries].map(([name, isFolder]) => ({ name, isFolder }));
    },
    realPath: async (path) => absolute(path),
    read: async (path) => contents.get(absolute(path)) ?? missing(),
  };
}

/** Returns the source of a command that is given `text` on its standard input. */
export const fromStdin = (text) => ({ tree: treeInMemory({}), paths: ['-'], stdin: [Buffer.from(text)] });

/** Loads a source as the command line does. */
export const loadSource = (source, kinds = changeKinds) => load(source, { kinds, converters: documentConverters });

/** Loads these documents, for `apply` or `plan` on a runtime. */
export const bundleOf = ({ kinds }, items) =>
  loadSource(fromStdin(JSON.stringify({ apiVersion: 'v1', kind: 'List', items })), kinds);
