import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { type ParsedDocument, parseDocuments } from '../../../load/documents.ts';
import { displayPath, readTreeText } from '../../../load/files.ts';
import { kustomizationFiles } from '../../../load/local/kustomize.ts';
import { mapStrings } from '../../../model/expressions/substitution.ts';
import { formatProblem, messageOf } from '../../../model/reporting/errors.ts';
import { sameJson } from '../../../model/values/digest.ts';
import type { Mapping } from '../../../model/values/merge.ts';
import type { FileTree } from '../../../sources/source.ts';
import { inScratchFolder } from '../../../system/files/state-directory.ts';
import { parseYaml } from '../../../yaml/index.ts';
import type { Field } from '../field.ts';
import { exists, isWithin } from '../repository/files.ts';
import type { KustomizeSettings } from '../schema.ts';
import { type SourceContext, type SourceFolder, withBuildVariables } from './context.ts';
import type { ObjectSet } from './directory.ts';
import { editKustomization } from './kustomization-edits.ts';
import { isForArgoCD, titleOf } from './objects.ts';

async function build(tree: FileTree, folder: string, file: string): Promise<ParsedDocument[]> {
  if (!tree.kustomize) throw new Error('Kustomize runs only on the command line');
  const { documents, problems } = parseDocuments(displayPath(tree, file), await tree.kustomize(folder));
  if (problems[0]) throw new Error(formatProblem({ message: problems[0].message }));
  return documents.map((document) => ({ ...document, lineOf: () => 1 }));
}

/** Places each Application that Kustomize has built in the file that declares one of its kind and name. */
async function placed(tree: FileTree, built: ParsedDocument[], inputs: Iterable<string>): Promise<ParsedDocument[]> {
  if (!built.some(isForArgoCD)) return built;
  const written = new Map<string, ParsedDocument>();
  for (const path of inputs)
    for (const document of parseDocuments(displayPath(tree, path), await readTreeText(tree, path).catch(() => ''))
      .documents)
      if (!written.has(titleOf(document))) written.set(titleOf(document), document);
  return built.map((document) => {
    const { file, lineOf } = written.get(titleOf(document)) ?? document;
    return { ...document, file, lineOf };
  });
}

/** Builds a kustomization as it is. Throws if that fails. */
export async function buildKustomization(tree: FileTree, folder: string): Promise<ParsedDocument[]> {
  const inputs = await kustomizationFiles(tree, folder);
  return placed(tree, await build(tree, folder, [...inputs][0] ?? folder), inputs);
}

/** Builds a copy of the files, in which the kustomization has been edited. */
async function buildEdited(
  tree: FileTree,
  { root, folder }: SourceFolder,
  edited: Mapping,
  settings: KustomizeSettings,
) {
  const inputs = await kustomizationFiles(tree, folder);
  const [file = folder] = inputs;
  for (const component of settings.components ?? []) await kustomizationFiles(tree, join(folder, component), inputs);
  for (const { path } of settings.patches ?? []) if (typeof path === 'string') inputs.add(join(folder, path));
  return inScratchFolder(tmpdir(), 'sluice-kustomize', async (scratch) => {
    for (const path of inputs) {
      if (!isWithin(root, path) || !(await exists(tree, path))) continue;
      const copy = join(scratch, relative(root, path));
      await mkdir(dirname(copy), { recursive: true });
      await writeFile(copy, path === file ? JSON.stringify(edited) : await tree.read(path));
    }
    return placed(tree, await build(tree, join(scratch, relative(root, folder)), file), inputs);
  });
}

/** Labels and annotations may keep their markers, which pass through Kustomize as the text that they are. */
async function settingsOf(folder: string, context: SourceContext, field: Field): Promise<KustomizeSettings> {
  const { commonLabels, commonAnnotations, ...others } = context.source.kustomize ?? {};
  const settings = field.evaluated(others);
  for (const key of (['version', 'kubeVersion', 'apiVersions'] as const).filter((each) => settings[each]))
    field.at(key).note('OptionNotNeeded', 'This has no use in Sluice.');
  const filled = <Value>(value: Value) =>
    mapStrings(value, (text) => withBuildVariables(text, context, field)) as Value;
  const components: string[] = [];
  for (const path of settings.components ?? []) {
    if (await exists(context.tree, join(folder, path))) components.push(path);
    else if (!settings.ignoreMissingComponents)
      field.at('components').refuse(`has ${path}, which is no folder of the repository`);
  }
  return {
    ...settings,
    images: field.evaluated(filled(settings.images)),
    components: components.length > 0 ? components : undefined,
    commonLabels: filled(commonLabels),
    commonAnnotations: settings.commonAnnotationsEnvsubst ? filled(commonAnnotations) : commonAnnotations,
  };
}

/** Builds a Kustomize source. */
export async function readKustomization(place: SourceFolder, context: SourceContext, field: Field): Promise<ObjectSet> {
  const { tree } = context;
  const settings = await settingsOf(place.folder, context, field.at('kustomize'));
  try {
    const [file] = await kustomizationFiles(tree, place.folder);
    if (!file) throw new Error('it has no kustomization.yaml');
    const written = Object(parseYaml(await readTreeText(tree, file)));
    const edited = editKustomization(written, settings);
    if (sameJson(edited, written))
      return { documents: await buildKustomization(tree, place.folder), path: place.folder };
    return { documents: await buildEdited(tree, place, edited, settings) };
  } catch (error) {
    const cause = messageOf(error);
    return field
      .at('path')
      .refuse(
        /--enable-helm/.test(cause)
          ? "has a kustomization with helmCharts; give each chart a source of its own, or list it under the Addon's helmCharts"
          : `cannot be built: ${cause}`,
      );
  }
}
