import { dirname, join } from 'node:path';
import { namesIn } from '../../../load/files.ts';
import { fitsAround } from '../../../model/expressions/substitution.ts';
import { type Lookup, lookupsIn, markerOf, replaceMarkers } from '../clusters/lookup.ts';
import { knownValuesOf } from '../clusters/placeholders.ts';
import type { Field } from '../field.ts';
import { isWithin } from '../repository/files.ts';
import type { SourceContext, SourceFolder } from './context.ts';

/**
 * Evaluates the markers in a path that stand for whole folders, as in `{{basePath}}addons/values.yaml`. A placeholder
 * can only be a part of one name.
 */
export function withFoldersEvaluated(path: string, { clusters }: SourceContext, field: Field): string {
  return replaceMarkers(path, (lookup) => {
    const marker = markerOf(lookup);
    const values = knownValuesOf(lookup, clusters.known);
    if (values.some((value) => /\/|^\.|^$/.test(value)) || lookup.fallback?.includes('/'))
      return field.evaluated(marker);
    if (lookup.field !== 'annotations' || values.length > 0 || !new RegExp(`^/?${marker}[A-Za-z]`).test(path))
      return marker;
    field.warn('CheckoutAssumed', `The annotation ${lookup.key} is taken to be empty, so the path starts at the top.`);
    return '';
  });
}

/** Resolves a path as Argo CD does: from the top of the repository if it starts with a slash. */
export function pathIn({ root, folder }: SourceFolder, path: string, field: Field): string {
  const resolved = join(path.startsWith('/') ? root : folder, path, '.');
  return isWithin(root, resolved) ? resolved : field.fail('is outside the repository');
}

/** Returns the folder that a source's `path` names. If that depends on a label, the folders tell which values it has. */
export async function folderOf(root: string, context: SourceContext, field: Field): Promise<SourceFolder> {
  let path = withFoldersEvaluated(context.source.path ?? '', context, field);
  for (let [lookup] = lookupsIn(path); lookup; [lookup] = lookupsIn(path)) {
    const value = field.evaluated(markerOf(lookup), await valuesInNames(join(root, path), lookup, context));
    path = path.replaceAll(markerOf(lookup), () => value);
  }
  const folder = pathIn({ root, folder: root }, path, field);
  const stats = await context.tree.stat(folder).catch(() => undefined);
  if (stats?.type !== 'folder') field.fail(`names ${path}, which is no folder of the repository`);
  if (!isWithin(await context.tree.realPath(root), await context.tree.realPath(folder)))
    field.fail('is outside the repository');
  return { root, folder };
}

/** Returns what the first marker of a path must stand for, if the path is to name something that exists. */
async function valuesInNames(path: string, lookup: Lookup, { tree }: SourceContext): Promise<string[]> {
  const [before = '', after = ''] = path.split(markerOf(lookup));
  const [start, end] = [before.replace(/.*\//s, ''), after.replace(/\/.*/s, '')];
  const names = await namesIn(tree, dirname(`${before}_`)).catch(() => []);
  return names
    .filter((name) => fitsAround([start, end], name))
    .map((name) => name.slice(start.length, name.length - end.length))
    .filter((value) => /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/.test(value));
}
