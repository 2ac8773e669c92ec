import { join, resolve } from 'node:path';
import { type FileTree, ForbiddenPath } from '../../sources/source.ts';
import { plainCause } from '../../system/files/read-text.ts';
import { parseAllYaml } from '../../yaml/index.ts';
import { displayPath, namesIn, readTreeText } from '../files.ts';

const kustomizationNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export const isKustomization = (name: string): boolean => kustomizationNames.includes(name);

/** These fields of a kustomization name files or folders, at any depth. Kustomize reads field names in any case. */
const locationFields = new Set([
  'resources',
  'bases',
  'components',
  'crds',
  'configurations',
  'generators',
  'transformers',
  'validators',
  'patchesstrategicmerge',
  'path',
  'files',
  'envs',
  'env',
]);

function locationsIn(value: unknown, field = ''): string[] {
  if (typeof value === 'string')
    return locationFields.has(field) ? [field === 'files' ? value.replace(/^[^=]*=/, '') : value] : [];
  if (Array.isArray(value)) return value.flatMap((item) => locationsIn(item, field));
  return Object.entries(value ?? {}).flatMap(([key, part]) => locationsIn(part, key.normalize('NFKC').toLowerCase()));
}

async function locationsInFile(tree: FileTree, file: string): Promise<string[]> {
  try {
    return locationsIn(parseAllYaml(await readTreeText(tree, file)));
  } catch (error) {
    throw new Error(`${displayPath(tree, file)}: ${plainCause(error)}`);
  }
}

export const isRemote = (location: string): boolean =>
  /^(\w+:\/\/|git::|[-\w]+@[-\w.]+[:/]|github\.com[:/])/i.test(location);

/** Returns the files that a kustomization and its bases name. Throws if one of them is remote. */
export async function kustomizationFiles(
  tree: FileTree,
  folder: string,
  found = new Set<string>(),
): Promise<Set<string>> {
  const marker = (await namesIn(tree, folder)).find(isKustomization);
  const file = marker && join(folder, marker);
  if (!file || found.has(file)) return found;
  found.add(file);
  for (const location of await locationsInFile(tree, file)) {
    if (isRemote(location)) {
      const shown = location.replace(/\/\/[^/]*@/, '//');
      throw new Error(
        `${displayPath(tree, file)} names ${shown}, and Sluice fetches no remote base; keep a copy beside it (kustomize localize makes one)`,
      );
    }
    // For Kustomize, the parent of a linked folder is that of the folder to which the link leads.
    const path = resolve(location.includes('..') ? await tree.realPath(folder) : folder, location);
    // A missing path is left for Kustomize to report. It may also be no path at all, but a patch written inline.
    const stats = await tree.stat(path).catch((error) => {
      if (error instanceof ForbiddenPath)
        throw new Error(`${displayPath(tree, file)} names ${location}: ${error.message}`);
    });
    if (stats?.type === 'folder') await kustomizationFiles(tree, path, found);
    else found.add(path);
  }
  return found;
}
