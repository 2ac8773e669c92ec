import { basename, dirname } from 'node:path';
import { type ParsedDocument, parseDocuments, parseFile } from '../../load/documents.ts';
import { absolutePath, displayPath, listFiles, readTreeText, type SourceFile } from '../../load/files.ts';
import { isKustomization, kustomizationFiles } from '../../load/local/kustomize.ts';
import { messageOf, type Problem } from '../../model/reporting/errors.ts';
import type { FileTree } from '../../sources/source.ts';
import type { ConvertContext } from '../file-importer.ts';
import { buildKustomization } from './sources/kustomize.ts';
import { isForArgoCD } from './sources/objects.ts';

/** A folder may have any YAML, such as templates, so a file's mistakes count only if it is meant for Argo CD. */
async function readFile(file: SourceFile): Promise<{ documents: ParsedDocument[]; problems: Problem[] }> {
  const reading = file.read();
  const { documents, problems } = await parseFile({ ...file, read: () => reading });
  const isMeant =
    !file.found ||
    /kind"?:\s*["']?Application|argoproj\.io\/secret-type/.test(await reading.catch(() => 'kind: Application'));
  const isTemplate = problems.length > 0 && isMeant && /(^|\/)templates\//.test(file.name);
  const message =
    "looks like a chart's template; import the Application that names the chart, or pipe helm template into -f -";
  if (isTemplate) return { documents: [], problems: [{ file: file.name, message }] };
  return { documents: documents.filter(isForArgoCD), problems: isMeant ? problems : [] };
}

/**
 * Returns Argo CD's resources and Secrets among the files. Those that a kustomization among the files lists are returned
 * as it builds them, since their files may be bases or patches.
 */
export async function readDocuments({ files: source, report }: ConvertContext): Promise<ParsedDocument[]> {
  const { tree } = source;
  const files = await listFiles(source);
  const byPath = new Map<string, ParsedDocument[]>();
  const inputsByFile = new Map<string, Set<string>>();
  for (const file of files) {
    const [path, { documents, problems }] = [absolutePath(tree, file.name), await readFile(file)];
    report.problems.push(...problems);
    byPath.set(path, documents);
    // A kustomization that cannot be read is reported if an Application names it.
    if (isKustomization(basename(path)))
      inputsByFile.set(path, await kustomizationFiles(tree, dirname(path)).catch(() => new Set<string>()));
  }
  const isBase = (path: string): boolean =>
    [...inputsByFile].some(([other, inputs]) => other !== path && inputs.has(path));
  const built: ParsedDocument[] = [];
  const used = new Set<string>();
  for (const [path, inputs] of inputsByFile) {
    if (isBase(path) || !(await hasApplications(inputs, byPath, tree))) continue;
    for (const input of inputs) used.add(input);
    try {
      built.push(...(await buildKustomization(tree, dirname(path))).filter(isForArgoCD));
    } catch (error) {
      report.problems.push({ file: displayPath(tree, path), message: `cannot be built: ${messageOf(error)}` });
    }
  }
  return [...built, ...[...byPath].flatMap(([path, documents]) => (used.has(path) ? [] : documents))];
}

async function hasApplications(
  inputs: Iterable<string>,
  known: ReadonlyMap<string, ParsedDocument[]>,
  tree: FileTree,
): Promise<boolean> {
  for (const path of inputs) {
    const text = known.has(path) ? '' : await readTreeText(tree, path).catch(() => '');
    if (known.get(path)?.length || parseDocuments(path, text).documents.some(isForArgoCD)) return true;
  }
  return false;
}
