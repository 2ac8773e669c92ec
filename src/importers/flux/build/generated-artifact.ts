// The copy operations of an ArtifactGenerator.
import { basename, join } from 'node:path';
import type { FieldLocation } from '../../report.ts';
import type { CopyOperation } from '../schema/sources.ts';
import { type Artifact, ignoreRules, isIgnored, type Mount, withinRoot } from './artifact.ts';

/** Splits `@ALIAS/PATH`. */
export function splitAlias(text: string): { alias: string; path: string } {
  const [, alias = '', path = ''] = /^@([^/]*)\/?(.*)$/.exec(text) ?? [];
  return { alias, path };
}

export async function mountOf(copy: CopyOperation, source: Artifact, at: FieldLocation): Promise<Mount | undefined> {
  const nearest = 'build that folder yourself, and name it with --checkout';
  if (copy.strategy && copy.strategy !== 'Overwrite') return at.at('strategy').refuse(`is not supported; ${nearest}`);
  const parts = splitAlias(copy.from).path.split('/');
  const firstGlob = parts.findIndex((part) => /[*?[{]/.test(part));
  const from = withinRoot(parts.slice(0, firstGlob < 0 ? undefined : firstGlob).join('/'));
  const to = withinRoot(splitAlias(copy.to).path);
  const excluded = ignoreRules(copy.exclude ?? []);
  const isKept = (path: string): boolean =>
    !isIgnored(excluded, join(from, path)) && (path === '' || !isIgnored(excluded, path));
  const accepts = excluded.length > 0 ? isKept : undefined;
  if (firstGlob < 0) {
    const goesInside = copy.to.endsWith('/') || !(await source.file(from));
    return { source, from, to: goesInside ? join(to, basename(from)) : to, accepts };
  }
  const glob = parts.slice(firstGlob).join('/');
  if (glob === '**') return { source, from, to, accepts };
  if (!/^[^/{]+$/.test(glob)) return at.at('from').refuse(`may have a pattern only in its last part; ${nearest}`);
  const included = ignoreRules([`/${glob}`]);
  return { source, from, to, accepts: (path) => /^[^/]+$/.test(path) && isIgnored(included, path) && isKept(path) };
}
