import { structuredPatch } from 'diff';
import type { Manifested } from '../../helm/manifest.ts';
import { objectKey } from '../../kube/objects.ts';
import { canonicalJson } from '../../model/digest.ts';
import { isMapping } from '../../model/merge.ts';
import { toYaml } from '../../system/yaml.ts';
import { redact } from './desired.ts';
import type { Desired } from './types.ts';

/** What `other` has in the places where `desired` has secrets: as a rule, the same secrets before they were rotated. */
export function secretsAt({ values, secrets }: Desired, other: unknown): string[] {
  const walk = (own: unknown, theirs: unknown): string[] => {
    if (theirs === undefined || theirs === null) return [];
    if (typeof own !== 'object' || own === null) return secrets.includes(String(own)) ? [String(theirs)] : [];
    return Object.entries(own).flatMap(([key, part]) => walk(part, Object(theirs)[key]));
  };
  return walk(values, other);
}

/** A Secret keeps its keys, and shows only whether each value differs from that in `earlier`. */
function masked(object: Manifested, earlier: Manifested | undefined): object {
  if (object.kind !== 'Secret') return object;
  const hide = (field: string) => {
    const [values, earlierValues] = [Object(object)[field], Object(earlier)[field]];
    const shown = (key: string): string =>
      earlier && earlierValues?.[key] !== values[key] ? '[secret, changed]' : '[secret]';
    return isMapping(values) ? Object.fromEntries(Object.keys(values).map((key) => [key, shown(key)])) : undefined;
  };
  return { ...object, data: hide('data'), stringData: hide('stringData') };
}

/** A unified diff with a section for each object that differs. Keys are sorted, so their order is no difference. */
export function diffObjects(
  before: readonly Manifested[],
  after: readonly Manifested[],
  secrets: readonly string[],
): string {
  const byTitle = (objects: readonly Manifested[]) =>
    new Map(objects.map((each) => [`${each.kind} ${objectKey(each.metadata)}`, each]));
  const [old, next] = [byTitle(before), byTitle(after)];
  const textOf = (object: Manifested | undefined, earlier?: Manifested): string => {
    const hideSecrets = (_: string, value: unknown): unknown => {
      const text = typeof value === 'string' || typeof value === 'number' ? redact(String(value), secrets) : undefined;
      return text === undefined || text === String(value) ? value : text;
    };
    return object ? toYaml(JSON.parse(canonicalJson(masked(object, earlier)), hideSecrets)) : '';
  };
  return [...new Set([...old.keys(), ...next.keys()])]
    .sort()
    .flatMap((title) => {
      const { hunks } = structuredPatch(
        '',
        '',
        textOf(old.get(title)),
        textOf(next.get(title), old.get(title)),
        '',
        '',
        { context: 3 },
      );
      const lines = hunks.flatMap((hunk) => [
        `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
        ...hunk.lines,
      ]);
      return lines.length > 0 ? [`--- ${title}`, `+++ ${title}`, ...lines] : [];
    })
    .map((line) => `${line}\n`)
    .join('');
}
