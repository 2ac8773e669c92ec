// A cluster's own values files are those that it reads through a path with placeholders.
import type { Labelled } from '../../../model/expressions/expression.ts';
import { hasPlaceholders, substituteInText } from '../../../model/expressions/substitution.ts';
import { sameJson } from '../../../model/values/digest.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import type { StoredValuesFile } from '../spec/values-files.ts';
import { overridesFor } from './desired.ts';

const entriesWithPlaceholders = (layers: readonly Pick<ResolvedRelease, 'valuesFiles'>[]): StoredValuesFile[] =>
  layers.flatMap(({ valuesFiles = [] }) => valuesFiles).filter(({ path }) => hasPlaceholders(path));

const allEntriesOf = (release: ResolvedRelease): StoredValuesFile[] =>
  entriesWithPlaceholders([release, ...release.overrides]);

export function ownFilesOf(release: ResolvedRelease, cluster: Labelled): { name: string; values: unknown }[] {
  return entriesWithPlaceholders([release, ...overridesFor(release, cluster)]).map(({ path, files }) => {
    const name = substituteInText(path, cluster);
    return { name, values: files[name] };
  });
}

export const hasEditedOwnFile = (release: ResolvedRelease, earlier: ResolvedRelease, cluster: Labelled): boolean =>
  ownFilesOf(release, cluster).some(
    ({ name, values }) => !sameJson(values, allEntriesOf(earlier).find(({ files }) => name in files)?.files[name]),
  );

/** Returns the files of optional entries that no cluster reads. A misnamed one would otherwise go unnoticed. */
export function unusedFilesOf(release: ResolvedRelease, clusters: readonly Labelled[]): string[] {
  const optional = allEntriesOf(release).flatMap(({ optional, files }) => (optional ? Object.keys(files) : []));
  if (optional.length === 0) return [];
  const used = new Set(clusters.flatMap((cluster) => ownFilesOf(release, cluster).map(({ name }) => name)));
  return [...new Set(optional)].filter((name) => !used.has(name));
}
