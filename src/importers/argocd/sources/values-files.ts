import { join, relative } from 'node:path';
import { parseDocuments } from '../../../load/documents.ts';
import { isSopsFile } from '../../../model/secrets/sops.ts';
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import { hasMarkers } from '../clusters/lookup.ts';
import type { Field } from '../field.ts';
import { entriesBelow, exists, readInRepository } from '../repository/files.ts';
import { fixedFolderOf, isPattern, matcherAt } from '../repository/glob.ts';
import { yamlAt } from '../yaml.ts';
import { type SourceContext, type SourceFolder, sourcesOf, withBuildVariables } from './context.ts';
import { pathIn, withFoldersEvaluated } from './paths.ts';

/** A file that a Helm source names. Its path is absolute, and may have markers. */
export interface NamedFile {
  readonly root: string;
  readonly path: string;
  readonly field: Field;
}

/** Resolves an entry of `valueFiles` or `fileParameters`. `chart` is left out for a chart that is not checked out. */
export function locateFile(
  entry: string,
  chart: SourceFolder | undefined,
  context: SourceContext,
  field: Field,
): NamedFile {
  const [, name, rest] = /^\$([^/]*)(\/.*)$/s.exec(entry) ?? [];
  const referred = name === undefined ? undefined : sourcesOf(context.application).find(({ ref }) => ref === name);
  const root =
    referred && context.checkouts.requireRoot({ repoURL: referred.repoURL, revision: referred.targetRevision }, field);
  const base = root ? { root, folder: root } : chart;
  const path = withFoldersEvaluated(withBuildVariables((referred && rest) ?? entry, context, field), context, field);
  if (/^[-+\w]+:\/\//.test(path))
    field.refuse(
      'is a URL; save the file in the repository, encrypted with SOPS if it is secret, and name it under valuesFiles',
    );
  if (!base)
    field.refuse(
      'is a file inside the chart, which Sluice cannot name; copy it into the repository, and name it through a source with a ref',
    );
  return { root: base.root, path: pathIn(base, path, field), field };
}

async function matchesOf({ root, path, field }: NamedFile, context: SourceContext): Promise<NamedFile[]> {
  const pattern = field.evaluated(relative(root, path));
  const [matches, folder] = [matcherAt(field, pattern, 'doublestar'), fixedFolderOf(pattern)];
  const found = (await entriesBelow(context.tree, join(root, folder))).filter(
    (each) => !each.isFolder && matches(folder + each.path),
  );
  if (found.length === 0 && !context.source.helm?.ignoreMissingValueFiles) field.fail('matches no file');
  field.warn('GeneratedOnce', 'Evaluated for the files of today. One that is added later needs an edit of the Addons.');
  return found.map((each) => ({ root, path: join(root, folder, each.path), field }));
}

/** Returns whether naming a chart's own values.yaml changes nothing. It does if that has a null, which then deletes. */
async function repeatsDefaults(
  chart: SourceFolder | undefined,
  context: SourceContext,
  field: Field,
): Promise<boolean> {
  const hasNull = (value: unknown): boolean =>
    value === null || (isMapping(value) && Object.values(value).some(hasNull));
  if (chart) return !hasNull(await readValuesFile(locateFile('values.yaml', chart, context, field), context));
  field.note('OptionNotNeeded', "Left out, since a chart's own values.yaml comes first in any case.");
  return true;
}

/** Returns the values files in order. As in Argo CD, each counts once, and one that is named keeps its own place. */
export async function valuesFilesOf(
  chart: SourceFolder | undefined,
  context: SourceContext,
  field: Field,
): Promise<NamedFile[]> {
  const entries = context.source.helm?.valueFiles ?? [];
  const skipsFirst =
    /^(\.\/)?values\.yaml$/.test(entries[0] ?? '') && (await repeatsDefaults(chart, context, field.at(0)));
  const named = entries.flatMap((entry, index) =>
    index === 0 && skipsFirst ? [] : locateFile(entry, chart, context, field.at(index)),
  );
  const files = new Map<string, NamedFile>();
  for (const file of named) {
    const matches = isPattern(relative(file.root, file.path)) ? await matchesOf(file, context) : undefined;
    for (const each of matches?.filter(({ path }) => !named.some((other) => other.path === path)) ?? [file])
      if (!files.has(each.path)) files.set(each.path, each);
  }
  return [...files.values()];
}

/** Helm 4 ends a block of text with a line break even if its file ends without one, and Helm 3 does not. */
export function checkLastLine(yaml: string, field: Field): void {
  const probe = 'endOfValues';
  if (/\S$/.test(yaml) && JSON.stringify(parseDocuments('', yaml + probe).documents).includes(`${probe}\\n`))
    field.warn(
      'HelmVersionDiffers',
      'This ends inside a block of text, without a line break. Sluice adds one, as Argo CD does since 3.5. With an older one, begin that block with |- to keep its text.',
    );
}

/** Returns the text of a values file, or undefined if it is missing and may be. */
async function textOf({ root, path, field }: NamedFile, { tree, source }: SourceContext): Promise<string | undefined> {
  const known = field.evaluated(path);
  if (source.helm?.ignoreMissingValueFiles && !(await exists(tree, known))) return undefined;
  return readInRepository(tree, root, known, field);
}

export async function readValuesFile(file: NamedFile, context: SourceContext): Promise<Mapping> {
  const [text = '', name] = [await textOf(file, context), relative(file.root, file.path)];
  if (isSopsFile(text)) file.field.refuse('is encrypted, and would have to be copied; write this Addon yourself');
  const documents = yamlAt(file.field, text, name);
  return documents.every(isMapping)
    ? mergeMappings(documents)
    : file.field.fail(`names ${name}, which is not a mapping`);
}

/**
 * Returns how an Addon can have a values file. It needs a copy of one that has a literal `${{`, or a key twice. A path
 * with markers is checked only when the Addon is loaded.
 */
export async function usageOf(file: NamedFile, context: SourceContext): Promise<'required' | 'optional' | 'copy'> {
  if (hasMarkers(file.path)) return context.source.helm?.ignoreMissingValueFiles ? 'optional' : 'required';
  const text = await textOf(file, context);
  if (text === undefined) return 'optional';
  checkLastLine(text, file.field);
  const { documents, problems } = parseDocuments('', text, { keepsEncrypted: true });
  return problems.length > 0 || JSON.stringify(documents).includes('${{') ? 'copy' : 'required';
}
