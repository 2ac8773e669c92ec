import { basename, join } from 'node:path';
import { type ParsedDocument, parseDocuments } from '../../../load/documents.ts';
import { displayPath } from '../../../load/files.ts';
import { isKustomization } from '../../../load/local/kustomize.ts';
import { formatProblem } from '../../../model/reporting/errors.ts';
import type { Field } from '../field.ts';
import { entriesBelow, readInRepository } from '../repository/files.ts';
import { matcherAt } from '../repository/glob.ts';
import { yamlAt } from '../yaml.ts';
import type { SourceContext, SourceFolder } from './context.ts';

/** Some objects of a source. */
export interface ObjectSet {
  readonly documents: readonly ParsedDocument[];
  /** A file or folder from which Sluice would read the same objects, if there is one. */
  readonly path?: string;
  /** The same objects in smaller sets, for when only some of them can be referred to. */
  readonly parts?: readonly ObjectSet[];
}

const isObject = ({ value }: ParsedDocument): boolean => typeof Object(value).kind === 'string';

/** As in Argo CD, a file that does not look like a manifest, such as one of values, is passed over. */
async function objectsInFile(path: string, root: string, { tree }: SourceContext, field: Field): Promise<ObjectSet> {
  const [text, file] = [await readInRepository(tree, root, path, field), displayPath(tree, path)];
  if (text.includes('+argocd:skip-file-rendering')) return { documents: [] };
  if (path.endsWith('.jsonnet')) field.refuse(`has the Jsonnet file ${file}; save what it renders as YAML`);
  const { documents, problems } = parseDocuments(file, text);
  if (problems.length === 0 && documents.every(isObject)) return { documents, path };
  if (!['apiVersion:', 'kind:', 'metadata:'].every((word) => text.includes(word))) return { documents: [] };
  if (!problems[0]) field.fail(`has ${file}, in which a document lacks a kind`);
  if (!/duplicate|twice/i.test(problems[0].message)) field.refuse(`has ${formatProblem(problems[0])}`);
  // Argo CD takes the later of two equal keys, and Sluice refuses such a file.
  return {
    documents: yamlAt(field, text, file).flatMap((value) => parseDocuments(file, JSON.stringify(value)).documents),
  };
}

/** Reads the files of a directory source. */
export async function readDirectory(
  { root, folder }: SourceFolder,
  context: SourceContext,
  field: Field,
): Promise<ObjectSet> {
  const at = field.at('directory');
  const { recurse, include, exclude, disableExtensionFilter } = at.evaluated(context.source.directory ?? {});
  const isIncluded = include ? matcherAt(at.at('include'), include, 'include') : () => true;
  const isExcluded = exclude ? matcherAt(at.at('exclude'), exclude, 'include') : () => false;
  const files = (await entriesBelow(context.tree, folder)).flatMap(({ path, isFolder }) => (isFolder ? [] : path));
  const isRead = (path: string): boolean =>
    (recurse || !path.includes('/')) &&
    (disableExtensionFilter || /\.(ya?ml|json|jsonnet)$/.test(path)) &&
    isIncluded(path) &&
    !isExcluded(path);
  const sets: ObjectSet[] = [];
  for (const path of files.filter(isRead))
    sets.push(await objectsInFile(join(folder, path), root, context, field.at('path')));
  const parts = sets.filter(({ documents }) => documents.length > 0);

  // Sluice reads a folder with all its subfolders, without hidden files, and builds any kustomization in it.
  const inSluice = files.filter(
    (path) => !/(^|\/)\./.test(path) && (/\.(ya?ml|json)$/i.test(path) || isKustomization(basename(path))),
  );
  const usable = new Set(sets.map(({ path }) => path));
  const hasLinks = (
    await Promise.all(
      files.map((path) =>
        context.tree.stat(join(folder, path)).then(
          ({ type }) => type !== 'file',
          () => true,
        ),
      ),
    )
  ).includes(true);
  const isSame =
    !hasLinks &&
    inSluice.length === sets.length &&
    inSluice.every((path) => usable.has(join(folder, path)) && !isKustomization(basename(path)));
  return { documents: parts.flatMap(({ documents }) => documents), path: isSame ? folder : undefined, parts };
}
