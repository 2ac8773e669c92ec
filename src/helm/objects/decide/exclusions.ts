import { parseSelector, selects } from '../../../model/expressions/selector.ts';
import { groupOf, type KubeObject } from '../../../model/kubernetes/objects.ts';
import type { DriftExclusion } from '../spec/drift-exclusion.ts';
import type { ObjectName } from '../spec/manifest.ts';

/** Only `.*` is special. The parts are found in turn, so no pattern can take long. */
function matches(pattern: string | undefined, text: string): boolean {
  if (!pattern) return true;
  const [first = '', ...parts] = pattern.split('.*');
  const last = parts.pop();
  if (last === undefined || !text.startsWith(first)) return text === pattern;
  let at = first.length;
  for (const part of parts) {
    if (!text.includes(part, at)) return false;
    at = text.indexOf(part, at) + part.length;
  }
  return text.slice(at).endsWith(last);
}

const keysOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

/**
 * Returns a test of whether a path in this object is at or below one that `driftExclusions` lists. The empty path is
 * the object itself.
 */
export function exclusionsFor(
  exclusions: readonly DriftExclusion[],
  { apiVersion, kind, namespace = '', name }: ObjectName,
  labels: KubeObject['metadata']['labels'],
): (path: readonly string[]) => boolean {
  const listed = exclusions
    .filter(
      ({ target = {} }) =>
        matches(target.group, groupOf(apiVersion)) &&
        matches(target.version, apiVersion.split('/').at(-1) ?? '') &&
        matches(target.kind, kind) &&
        matches(target.namespace, namespace) &&
        matches(target.name, name) &&
        selects(parseSelector(target.labelSelector ?? ''), { name, labels: labels ?? {} }),
    )
    .flatMap(({ paths }) => paths.map(keysOf));
  return (path) =>
    listed.some((keys) => keys.length <= path.length && keys.every((key, index) => key === '*' || key === path[index]));
}
