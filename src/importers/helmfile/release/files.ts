import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { decodeText } from '../../../system/files/decode-text.ts';
import { plainCause } from '../../../system/files/read-text.ts';
import { parseAllYaml, YamlError } from '../../../yaml/index.ts';
import type { FieldLocation } from '../../report.ts';
import type { DeclaredRelease } from './declared.ts';

type FileList = 'values' | 'secrets' | 'jsonPatches' | 'strategicMergePatches';

/** One entry of a list of files. An entry that is written in the release itself has no `path` and no `text`. */
export interface Entry {
  readonly location: FieldLocation;
  readonly documents: readonly unknown[];
  readonly path?: string;
  readonly text?: string;
}

export const isTemplate = (path: string): boolean => path.endsWith('.gotmpl');

/** A template that calls these would put a secret into its result, where Sluice could not tell it from other text. */
export const fetchesSecrets = /\{\{[^}]*\b(fetchSecretValue|expandSecretRefs)\b/;

export const fetchAdvice =
  'calls fetchSecretValue or expandSecretRefs, whose results would be in the output; write the bare ref+ value instead';

function pathOf({ release, folder }: DeclaredRelease, list: FileList, entry: string): string {
  const prefix = list === 'values' || list === 'secrets' ? (release.valuesPathPrefix ?? '') : '';
  return resolve(folder, prefix + entry);
}

/** Returns the absolute paths of the release's files that helmfile has to render. */
export async function templatesOf(declared: DeclaredRelease): Promise<string[]> {
  const paths = (['values', 'jsonPatches', 'strategicMergePatches'] as const).flatMap((list) =>
    (declared.release[list] ?? []).flatMap((entry) => (typeof entry === 'string' ? pathOf(declared, list, entry) : [])),
  );
  const templates: string[] = [];
  for (const path of paths.filter(isTemplate)) {
    const text = await readFile(path, 'utf8').catch(() => undefined);
    if (text !== undefined && !fetchesSecrets.test(text)) templates.push(path);
  }
  return templates;
}

async function textAt(path: string, { rendered }: DeclaredRelease): Promise<string> {
  const written = decodeText(await readFile(path));
  if (!isTemplate(path)) return written;
  if (fetchesSecrets.test(written)) throw new Error(`it ${fetchAdvice}`);
  const result = rendered.get(path) ?? new Error('it is a template among the secrets');
  if (result instanceof Error) throw new Error(`helmfile cannot render it: ${result.message}`);
  return result;
}

async function readEntry(declared: DeclaredRelease, list: FileList, entry: string, location: FieldLocation) {
  const path = pathOf(declared, list, entry);
  if (/::|:\/\//.test(entry))
    return location.refuse('is remote, and an import downloads nothing; put a copy of the file beside this one');
  if (!existsSync(path)) {
    const handler = declared.release.missingFileHandler ?? declared.state.missingFileHandler ?? 'Error';
    if (/[*?[]/.test(entry)) return location.refuse("is a pattern; write the file's name");
    if (handler === 'Error') return location.refuse(`${entry} does not exist`);
    return void location.note('MissingFileSkipped', 'Left out, since the file does not exist.');
  }
  try {
    const text = await textAt(path, declared);
    return { location, path, text, documents: parseAllYaml(text) };
  } catch (error) {
    // The parser's own message could quote a secret.
    const cause = error instanceof YamlError ? `line ${error.line} is not valid YAML` : plainCause(error);
    return location.refuse(`cannot use ${entry}: ${cause}`);
  }
}

/** Reads the entries of one of the release's lists, and reports those that cannot be used. */
export async function readEntries(declared: DeclaredRelease, list: FileList): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const [index, entry] of (declared.release[list] ?? []).entries()) {
    const location = declared.location.at(list, index);
    const read =
      typeof entry === 'string' ? await readEntry(declared, list, entry, location) : { location, documents: [entry] };
    if (read) entries.push(read);
  }
  return entries;
}
