// Sums up what differs on clusters in a few labelled lines, for the command line and the dashboard.
import { isCustomGroup } from '../kubernetes/objects.ts';
import { groupBy } from '../values/maps.ts';
import type { Difference, ImageDifference, ObjectDifference } from './difference.ts';
import { counted, listNames } from './wording.ts';

export interface SummaryRow {
  readonly label: string;
  readonly lines: string[];
}

const maxLines = 8;
const maxNames = 4;

export const distinct = (texts: readonly string[]): string[] => [...new Set(texts)];

export const clustersOf = (differences: readonly Difference[]): Set<string> =>
  new Set(differences.flatMap(({ clusters }) => clusters));

const shortTitleOf = ({ kind, name }: ObjectDifference): string => `${kind} ${name}`;

export function isOnlyNoise({ action, restarts, folded, diff, definition }: ObjectDifference): boolean {
  const { versions, fields } = definition ?? {};
  const changesDefinition = [versions, fields].some((lists) => Object.values(lists ?? {}).flat().length > 0);
  return action === 'Update' && !restarts && folded !== undefined && !diff && !changesDefinition;
}

export function rowsOfDifferences(differences: readonly Difference[], { full }: { full: boolean }): SummaryRow[] {
  const all = differences.flatMap((each) => each.objects ?? []);
  const objects = all.filter(({ hook }) => !hook);
  const lines = (texts: readonly string[]): string[] =>
    full || texts.length <= maxLines
      ? [...texts]
      : [...texts.slice(0, maxLines - 1), `and ${texts.length - maxLines + 1} more`];
  const named = (isIt: (object: ObjectDifference) => boolean | undefined): string[] => {
    const titles = distinct(objects.filter(isIt).map(shortTitleOf));
    return titles.length > 0 ? [listNames(titles, titles.length, full ? Infinity : maxNames)] : [];
  };
  const scaled = objects.flatMap((each) =>
    each.replicas ? `${shortTitleOf(each)} from ${each.replicas.from} to ${counted(each.replicas.to ?? 0, 'pod')}` : [],
  );
  const byOperator = named(
    ({ apiVersion, restarts, images = [] }) =>
      isCustomGroup(apiVersion) && !restarts && images.some(({ from }) => from),
  );
  const restarts = [
    ...named((each) => each.restarts),
    ...byOperator.map((names) => `likely also the pods of ${names}`),
  ];
  const isInstall = all.every(({ action }) => action === 'Create');
  return [
    { label: 'Does', lines: lines(summariesOf(differences)) },
    { label: 'Objects', lines: countsOf(all) },
    {
      label: 'Images',
      lines: lines(
        imageLinesOf(
          all.flatMap(({ images = [] }) => images),
          { isInstall },
        ),
      ),
    },
    { label: 'Restarts', lines: restarts.length === 0 && !isInstall ? ['nothing'] : restarts },
    { label: 'Scales', lines: lines(distinct(scaled)) },
    { label: 'Takes over', lines: named(({ action }) => action === 'TakeOver') },
    { label: 'Deletes', lines: named(({ action }) => action === 'Delete') },
    { label: 'Cannot undo', lines: lines(distinct(differences.flatMap(({ irreversible = [] }) => irreversible))) },
  ].filter((row) => row.lines.length > 0);
}

/** A summary that does not hold for every cluster of the change says where it does. */
function summariesOf(differences: readonly Difference[]): string[] {
  const total = clustersOf(differences).size;
  return [...groupBy(differences, ({ summary }) => summary)].map(([summary, alike]) => {
    const clusters = clustersOf(alike);
    return clusters.size === total ? summary : `${summary} (${listNames(clusters, clusters.size, 2)})`;
  });
}

const participles = {
  Create: 'created',
  Update: 'updated',
  TakeOver: 'taken over',
  Delete: 'deleted',
  Leave: 'left running',
};
const participlesOfHooks = { Create: 'added', Update: 'changed', Delete: 'dropped' };

function countsOf(all: readonly ObjectDifference[]): string[] {
  const count = (some: readonly ObjectDifference[]): number =>
    distinct(some.map((each) => `${each.namespace} ${shortTitleOf(each)}`)).length;
  const byAction = groupBy(
    all.filter((each) => !isOnlyNoise(each)),
    ({ action, hook }) => (hook ? `${action} hook` : action),
  );
  const counts = [
    ...Object.entries(participles).map(([action, word]) => `${count(byAction.get(action) ?? [])} ${word}`),
    ...Object.entries(participlesOfHooks).map(
      ([action, word]) => `${counted(count(byAction.get(`${action} hook`) ?? []), 'hook')} ${word}`,
    ),
    `${count(all.filter(isOnlyNoise))} with only new version labels or descriptions`,
  ].filter((text) => !text.startsWith('0 '));
  return counts.length > 0 ? [counts.join(', ')] : [];
}

/** A digest is cut short, and left out beside a tag that changes. */
function imageLinesOf(images: readonly ImageDifference[], { isInstall }: { isInstall: boolean }): string[] {
  const partsOf = (image: string) => {
    const [, repository = image, tag = '', digest = ''] = /^(.+?)(:[\w.-]+)?(@\w+:\w{0,12})?\w*$/.exec(image) ?? [];
    return { repository, tag, digest };
  };
  const lineOf = ({ from, to }: ImageDifference): string => {
    const [old, next] = [from, to].map((each) => (each === undefined ? undefined : partsOf(each)));
    const hasNewTag = old?.tag !== next?.tag;
    const versionOf = ({ tag, digest }: { tag: string; digest: string }) => (hasNewTag && tag ? tag : tag + digest);
    const [before, after] = [old, next].map((each) => each && each.repository + versionOf(each));
    if (!old || !next) return old ? `${before} (removed)` : `${after}${isInstall ? '' : ' (added)'}`;
    return `${after} (was ${old.repository === next.repository ? versionOf(old).replace(/^:/, '') || 'latest' : before})`;
  };
  // An image that moves from one container to another is no news.
  const [olds, news] = [images.map(({ from }) => from), images.map(({ to }) => to)];
  const telling = images.filter(({ from, to }) => (from && to) || !(from ? news.includes(from) : olds.includes(to)));
  const replaced = telling.filter(({ from, to }) => from && to);
  const others = telling.filter((each) => !replaced.some(({ from, to }) => from === each.from || to === each.to));
  return distinct([...replaced, ...others].map(lineOf));
}
