// Lays differences out as lines in the manner of a diff, within limits.

import type { DefinitionDifference, Difference, ObjectDifference } from '../../../model/reporting/difference.ts';
import { isOnlyNoise } from '../../../model/reporting/difference-summary.ts';
import { counted, listNames } from '../../../model/reporting/wording.ts';
import { entryOf, groupBy } from '../../../model/values/maps.ts';

export interface DifferenceLimits {
  /** Show each unified diff whole, with nothing folded. The other limits then do not apply. */
  readonly full?: boolean;
  readonly linesPerObject: number;
  readonly objectsPerDifference: number;
}

export const usualLimits: DifferenceLimits = { linesPerObject: 40, objectsPerDifference: Infinity };

export interface DifferenceSection {
  readonly change: string;
  /** This follows the name of the change. */
  readonly heading: string;
  /** A line that starts with `+`, `-` or `!` is an addition, a removal or a takeover. */
  readonly lines: readonly string[];
  readonly omitted: { lines: number; objects: number };
}

const longestLine = 200;

export function sectionsOf(differences: readonly Difference[], limits: DifferenceLimits): DifferenceSection[] {
  const shown = new Map<string, Set<string>>();
  return differences.map((difference) => {
    const { change, clusters, summary, diff, objects } = difference;
    const names = listNames(clusters, clusters.length, limits.full ? Infinity : 5);
    const sample = diff && clusters.length > 1 ? ` (shown for ${clusters[0]})` : '';
    const omitted = { lines: 0, objects: 0 };
    const section = (lines: readonly string[]) => ({
      change,
      heading: `on ${names}. ${summary}${sample}`,
      lines,
      omitted,
    });
    if (objects?.length === 0) return section(['The rendered manifests do not change.']);
    if (limits.full)
      return section([...(objects ?? []).filter(({ action }) => action === 'Leave').map(headingOf), ...linesIn(diff)]);
    if (!objects) return section(cut(linesIn(diff), limits.linesPerObject, omitted));
    return section(objectLines(objects, { limits, omitted, shown: entryOf(shown, change, () => new Set()) }));
  });
}

const linesIn = (text = ''): string[] => (text ? text.trimEnd().split('\n') : []);

function cut(lines: readonly string[], most: number, omitted: DifferenceSection['omitted']): string[] {
  const kept = lines.length <= most + 1 && most > 0 ? lines : lines.slice(0, most);
  const rest = lines.length - kept.length;
  omitted.lines += rest;
  const clipped = kept.map((line) => (line.length > longestLine ? `${line.slice(0, longestLine)}…` : line));
  return rest > 0 && most > 0 ? [...clipped, `  … and ${counted(rest, 'more line')}`] : clipped;
}

interface Layout {
  readonly limits: DifferenceLimits;
  readonly omitted: DifferenceSection['omitted'];
  /** The objects that an earlier group of clusters has shown already, with just the same lines. */
  readonly shown: Set<string>;
}

function objectLines(objects: readonly ObjectDifference[], { limits, omitted, shown }: Layout): string[] {
  const telling = objects.filter((each) => !isOnlyNoise(each));
  const fresh = telling.filter((each) => !shown.has(JSON.stringify(each))).sort((a, b) => rankOf(a) - rankOf(b));
  const kept = fresh.slice(0, limits.objectsPerDifference);
  for (const each of kept) shown.add(JSON.stringify(each));
  omitted.objects += fresh.length - kept.length;
  omitted.lines += fresh.slice(kept.length).flatMap(bodyOf).length;
  const blocks = kept.map((each) => [headingOf(each), ...cut(bodyOf(each), limits.linesPerObject, omitted)]);
  const folded = objects.reduce((sum, each) => sum + (each.folded ?? 0), 0);
  const unlisted = objects.length - telling.length;
  const notes = [
    fresh.length > kept.length && `… and ${counted(fresh.length - kept.length, 'more object')}.`,
    telling.length > fresh.length &&
      `Also ${counted(telling.length - fresh.length, 'object')} as on the clusters above.`,
    folded > 0 &&
      `Folded: ${counted(folded, 'change')} of version labels, checksums and CRDs' descriptions.${unlisted > 0 ? ` Nothing else changes in ${counted(unlisted, 'more object')}.` : ''}`,
  ].filter((note) => note !== false);
  return [...blocks, ...(notes.length > 0 ? [notes] : [])].flatMap((block, index, all) =>
    index > 0 && (block.length > 1 || Number(all[index - 1]?.length) > 1 || block === notes) ? ['', ...block] : block,
  );
}

/** What can do the most harm comes first, and so is the last to be left out. */
function rankOf({ action, hook, restarts, replicas, definition }: ObjectDifference): number {
  const ranks = [
    action === 'Delete' && !hook,
    action === 'TakeOver',
    restarts || replicas !== undefined,
    definition !== undefined && definition.versions.removed.length + definition.fields.removed.length > 0,
    action === 'Update' && !definition,
    action === 'Update',
    action === 'Leave',
  ];
  return ranks.includes(true) ? ranks.indexOf(true) : ranks.length;
}

const verbs = { Create: '+ create', Update: '~ update', TakeOver: '! TAKE OVER', Delete: '- DELETE', Leave: '  leave' };
const verbsOfHooks = { ...verbs, Create: '+ add', Delete: '- drop' };

function headingOf({ kind, namespace, name, action, hook, restarts, replicas }: ObjectDifference): string {
  const notes = [
    hook && `hook on ${hook.join(', ')}`,
    restarts && 'restarts its pods',
    replicas && `from ${replicas.from} to ${counted(replicas.to ?? 0, 'pod')}`,
    action === 'Leave' && 'it keeps running, and is no longer managed',
  ].filter(Boolean);
  const title = `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  return `${(hook ? verbsOfHooks : verbs)[action]} ${title}${notes.length > 0 ? ` (${notes.join('; ')})` : ''}`;
}

function bodyOf({ action, diff = '', definition }: ObjectDifference): string[] {
  const isCompared = action === 'Update' || action === 'TakeOver';
  const hunks = diff.split(/^(?=@@)/m).map(linesIn);
  return [
    ...(definition && isCompared ? definitionLines(definition) : []),
    ...[...groupBy(hunks, changedFieldsOf).values()].flatMap(([first, ...others]) => [
      ...unindented(first),
      ...(others.length > 0 ? [`  the same in ${listNames(others.map(placeOf), others.length, 1)}`] : []),
    ]),
  ];
}

/** Hunks that change the same fields in the same way, as a new image does in many containers, are shown once. */
function changedFieldsOf(hunk: readonly string[]): unknown {
  const changed = hunk.filter((line) => /^[-+]/.test(line)).map((line) => line.replace(/(?<=^.)\s+/, ''));
  return changed.every((line) => /^.[\w./-]+: /.test(line)) ? changed.join('\n') : hunk;
}

const placeOf = ([heading = '']: readonly string[]): string => heading.slice('@@ '.length);

const definitionLines = ({ versions, fields }: DefinitionDifference): string[] => [
  ...versions.removed.map((name) => `-   version ${name}`),
  ...versions.added.map((name) => `+   version ${name}`),
  ...fields.removed.map((field) => `-   ${field}`),
  ...fields.added.map((field) => `+   ${field}`),
  ...fields.changed.map((field) => `~   ${field}`),
];

/** A hunk's heading says where it is, so the indentation that all its lines share says nothing. */
function unindented(hunk: readonly string[]): string[] {
  const [place, lines] = [placeOf(hunk), hunk.slice(1)];
  const shared = lines.reduce((least, line) => Math.min(least, /^. *(?=\S)/.exec(line)?.[0].length ?? least), Infinity);
  return [...(place ? [`  in ${place}:`] : []), ...lines.map((line) => `${line[0]}   ${line.slice(shared)}`)];
}
