import { join, resolve } from 'node:path';
import type { FileTree } from '../../sources/source.ts';
import { plainCause } from '../../system/files/read-text.ts';
import { parseAllYaml } from '../../yaml/index.ts';
import { displayPath, isFolder, namesIn, readTreeText } from '../files.ts';

const kustomizationNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export const isKustomization = (name: string): boolean => kustomizationNames.includes(name);

/** These fields of a kustomization name files or folders, at any depth. */
const locationFields = new Set([
  'resources',
  'bases',
  'components',
  'crds',
  'configurations',
  'generators',
  'transformers',
  'validators',
  'patchesStrategicMerge',
  'path',
  'files',
  'envs',
  'env',
]);

function locationsIn(value: unknown, field = ''): string[] {
  if (typeof value === 'string')
    return locationFields.has(field) && !value.includes('\n')
      ? [field === 'files' ? value.replace(/^[^=]*=/, '') : value]
      : [];
  if (Array.isArray(value)) return value.flatMap((item) => locationsIn(item, field));
  return Object.entries(value ?? {}).flatMap(([key, part]) => locationsIn(part, key));
}

async function locationsInFile(tree: FileTree, file: string): Promise<string[]> {
  try {
    return locationsIn(parseAllYaml(await readTreeText(tree, file)));
  } catch (error) {
    throw new Error(`${displayPath(tree, file)}: ${plainCause(error)}`);
  }
}

const isRemote = (location: string): boolean => /^(\w+:\/\/|git::|[-\w]+@[-\w.]+[:/]|github\.com[:/])/i.test(location);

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
    const path = resolve(folder, location);
    // A missing path is left for Kustomize to report.
    if (await isFolder(tree, path)) await kustomizationFiles(tree, path, found);
    else found.add(path);
  }
  return found;
}
