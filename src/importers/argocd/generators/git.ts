import { join, posix } from 'node:path';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import type { FileTree } from '../../../sources/source.ts';
import { normalize } from '../clusters/lookup.ts';
import type { Field } from '../field.ts';
import { entriesBelow, isWithin, readInRepository } from '../repository/files.ts';
import { fixedFolderOf, matcherAt } from '../repository/glob.ts';
import type { GitGenerator } from '../schema.ts';
import type { Surroundings } from '../surroundings.ts';
import type { Parameters, TemplateSyntax } from '../templates/render.ts';
import { formatValue } from '../templates/values.ts';
import { yamlAt } from '../yaml.ts';

/** Flattens `{ a: { b: [1] } }` to `{ 'a.b.0': '1' }`. */
export const flatten = (value: unknown, prefix = ''): [string, string][] =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, item]) => flatten(item, prefix ? `${prefix}.${key}` : key))
    : [[prefix, formatValue(value)]];

function parametersOf(
  content: Mapping,
  [folder, filename]: [string, string?],
  { prefix, goTemplate }: { prefix?: string } & TemplateSyntax,
): Parameters {
  const basename = posix.basename(folder);
  const names = {
    basename,
    basenameNormalized: normalize(basename),
    ...(filename && { filename, filenameNormalized: normalize(filename) }),
  };
  const segments = folder.split('/');
  if (goTemplate) {
    const path = { path: folder, ...names, segments };
    return { ...content, ...(prefix ? { [prefix]: { path } } : { path }) };
  }
  const name = prefix ? `${prefix}.path` : 'path';
  const ofSegments = segments.map((segment, index) => [`${name}[${index}]`, segment]);
  return Object.fromEntries([...flatten(content), [name, folder], ...flatten(names, name), ...ofSegments]);
}

/** Returns the folders or files that some pattern includes and none excludes, in order. */
async function matchingPaths(generator: GitGenerator, root: string, tree: FileTree, field: Field): Promise<string[]> {
  const ofFolders = Boolean(generator.directories?.length);
  const patterns = field.evaluated((ofFolders ? generator.directories : generator.files) ?? []);
  const [included, excluded] = [new Set<string>(), new Set<string>()];
  for (const { path: given, exclude } of patterns) {
    const pattern = ofFolders ? given : posix.normalize(given);
    const [matches, folder] = [matcherAt(field, pattern, ofFolders ? 'path' : 'pathspec'), fixedFolderOf(pattern)];
    if (!isWithin(root, join(root, folder))) field.fail(`has ${given}, which is outside the repository`);
    const entries = (await entriesBelow(tree, join(root, folder))).filter(({ isFolder }) => isFolder === ofFolders);
    for (const path of entries.map((each) => folder + each.path).filter(matches))
      (exclude ? excluded : included).add(path);
  }
  return [...included].filter((path) => !excluded.has(path)).sort();
}

/** Returns what a Git generator gives for the files that are checked out now. */
export async function gitParameters(
  generator: GitGenerator,
  { goTemplate }: TemplateSyntax,
  { tree, checkouts }: Surroundings,
  field: Field,
): Promise<Parameters[]> {
  const root = checkouts.requireRoot(generator, field.at('repoURL'));
  field.warn('GeneratedOnce', 'Evaluated for the files of today. One that is added later needs an edit of the Addons.');
  const syntax = { prefix: generator.pathParamPrefix, goTemplate };
  if (generator.directories?.length) {
    const folders = await matchingPaths(generator, root, tree, field.at('directories'));
    return folders.filter((path) => !/(^|\/)\./.test(path)).map((path) => parametersOf({}, [path], syntax));
  }
  if (!generator.files?.length) field.fail('needs directories or files');
  const at = field.at('files');
  const sets: Parameters[] = [];
  for (const path of await matchingPaths(generator, root, tree, at)) {
    const [content = {}] = yamlAt(at, await readInRepository(tree, root, join(root, path), at), path);
    for (const each of [content].flat()) {
      const mapping = isMapping(each) ? each : at.fail(`matches ${path}, which is not a mapping`);
      sets.push(parametersOf(mapping, [posix.dirname(path), posix.basename(path)], syntax));
    }
  }
  return sets;
}
