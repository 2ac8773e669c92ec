// Reads the `valuesFiles` of a chart or an override.
import pLimit from 'p-limit';
import type { HelmChartSpec, HelmValues } from '../helm/release/spec/chart.ts';
import type { AuthoredValuesFile, StoredValuesFile } from '../helm/release/spec/values-files.ts';
import { hasPlaceholders, placeholderProblems } from '../model/expressions/substitution.ts';
import { formatPath } from '../model/reporting/wording.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { mergeMappings } from '../model/values/merge.ts';
import type { LocalFiles } from './kind.ts';

/**
 * Folds the files into `values`, which win over them. If a path has placeholders, the files become content instead, so
 * that the resource does not grow with the fleet.
 */
export async function readValuesFiles(
  { valuesFiles, values }: { valuesFiles: readonly AuthoredValuesFile[]; values?: HelmValues },
  at: FieldPath,
  files: LocalFiles,
): Promise<Pick<HelmChartSpec, 'values' | 'storedValuesFiles'>> {
  const entries: StoredValuesFile[] = [];
  for (const [index, entry] of valuesFiles.entries())
    entries.push(await readEntry(typeof entry === 'string' ? { path: entry } : entry, [...at, index], files));
  if (entries.some(({ path }) => hasPlaceholders(path))) return { storedValuesFiles: files.keep(entries) };
  const layers = entries.flatMap((entry) => Object.values(entry.files));
  return layers.length > 0 ? { values: mergeMappings([...layers, values]) } : {};
}

async function readEntry(
  { path, optional }: Omit<StoredValuesFile, 'files'>,
  at: FieldPath,
  files: LocalFiles,
): Promise<StoredValuesFile> {
  const paths = optional || hasPlaceholders(path) ? await files.matching(path, at) : [path];
  if (paths?.length === 0 && !optional) files.report(at, `${path} matches no file; correct it, or set optional`);
  const read = await pLimit(16).map(paths ?? [], async (file) => [file, await readValuesFile(file, at, files)]);
  return { path, optional: optional || undefined, files: Object.fromEntries(read) };
}

async function readValuesFile(file: string, at: FieldPath, files: LocalFiles): Promise<HelmValues> {
  const values = await files.mapping(file, at);
  reportPlaceholders(values, file, at, files);
  return values ?? {};
}

export function reportPlaceholders(values: unknown, origin: string, at: FieldPath, files: LocalFiles): void {
  for (const { path, message } of placeholderProblems(values))
    files.report(at, `${origin}: ${formatPath(path)}: ${message}`);
}
