import type { AddonOnCluster, AddonReport, AddonsReport } from '../../../changes/addon/operations/report.ts';
import { objectTitleOf } from '../../../helm/objects/spec/names.ts';
import { listNames, shortTime } from '../../../model/reporting/wording.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { type Paint, plain, table } from '../../output.ts';
import { containersText } from './containers-view.ts';
import { paintState, unitVersionsOf } from './status-view.ts';

/** With more clusters than this, a column for each would not fit, so clusters in the same condition share a row. */
const maxColumns = 6;

function versionOf(addon: AddonOnCluster): string {
  const notes = [addon.pinned && 'pinned', addon.behind && addon.units.length > 0 && 'behind'].filter(Boolean);
  return unitVersionsOf(addon) + (notes.length > 0 ? ` (${notes.join(', ')})` : '');
}

/** Returns one word for a cell: the health of what runs, unless the reason or the state says more. */
function conditionOf({ state, reason, health, units }: AddonOnCluster): string {
  if (reason === 'Drifted' || reason === 'Conflict' || reason === 'NotProven') return reason;
  if (reason === 'NotJudged' && units.every((unit) => unit.state === reason)) return reason;
  return state === 'Done' || (state === 'Waiting' && health !== 'Unknown') ? health : state;
}

function paintCondition(paint: Paint, condition: string): string {
  const colour = (
    {
      Healthy: 'green',
      Drifted: 'yellow',
      NotProven: 'yellow',
      Progressing: 'cyan',
      Unhealthy: 'red',
      Conflict: 'red',
      Missing: 'red',
    } as const
  )[condition];
  return colour ? paint(colour, condition) : paintState(paint, condition);
}

/** Returns the age of the oldest observation, since only that holds for all the cells. */
function ageOf(cells: readonly AddonOnCluster[], now: number): string {
  const [oldest] = cells.flatMap(({ observed }) => observed ?? []).sort();
  if (oldest === undefined) return '-';
  const ms = now - Date.parse(oldest);
  return ms < 2000 ? 'now' : `${formatDuration(ms)} ago`;
}

const heading = (paint: Paint, names: string[]): string[] => names.map((name) => paint('dim', name));

export function matrixText({ clusters, addons }: AddonsReport, paint: Paint, now: number): string {
  const entries = Object.entries(addons);
  if (entries.length === 0) return 'There are no addons.\n';
  if (clusters.length > maxColumns) return groupedText(entries, paint, now);
  const rows = entries.map(([name, addon]) => [
    name,
    addon.types.join('+'),
    ...clusters.map((cluster) => {
      const cell = addon.clusters[cluster];
      return cell ? `${versionOf(cell)} ${paintCondition(paint, conditionOf(cell))}` : '-';
    }),
    ageOf(Object.values(addon.clusters), now),
  ]);
  return table([heading(paint, ['ADDON', 'TYPE', ...clusters, 'OBSERVED']), ...rows]);
}

function groupedText(entries: readonly [string, AddonReport][], paint: Paint, now: number): string {
  const rows = entries.flatMap(([name, { types, clusters }]) => {
    const groups = new Map<string, { first: AddonOnCluster; cells: AddonOnCluster[]; names: string[] }>();
    for (const [cluster, cell] of Object.entries(clusters)) {
      const key = [versionOf(cell), conditionOf(cell)].join();
      const group = groups.get(key) ?? { first: cell, cells: [], names: [] };
      group.cells.push(cell);
      group.names.push(cluster);
      groups.set(key, group);
    }
    if (groups.size === 0) return [[name, types.join('+'), '-', '-', '-', 'none']];
    return [...groups.values()].map(({ first, cells, names }, index) => [
      ...(index === 0 ? [name, types.join('+')] : ['', '']),
      versionOf(first),
      paintCondition(paint, conditionOf(first)),
      ageOf(cells, now),
      listNames(names, names.length),
    ]);
  });
  return table([heading(paint, ['ADDON', 'TYPE', 'VERSION', 'HEALTH', 'OBSERVED', 'CLUSTERS']), ...rows]);
}

/**
 * Draws each addon under its dependencies. An addon with several appears under each, but its dependents appear once.
 */
function graphText(addons: AddonsReport['addons']): string {
  const byName = new Map(Object.entries(addons));
  const names = [...new Set([...byName].flatMap(([name, { dependsOn }]) => [...dependsOn, name]))].sort();
  const drawn = new Set<string>();
  const draw = (name: string, lead: string, indent: string): string => {
    const addon = byName.get(name);
    const label = addon ? plain(addon.charts.join(', ')) || addon.types.join('+') : 'not on this cluster';
    const dependents = drawn.has(name) ? [] : names.filter((other) => byName.get(other)?.dependsOn.includes(name));
    drawn.add(name);
    const below = dependents.map((other, index) =>
      index === dependents.length - 1
        ? draw(other, `${indent}└─ `, `${indent}   `)
        : draw(other, `${indent}├─ `, `${indent}│  `),
    );
    return `${lead}${name} (${label})\n${below.join('')}`;
  };
  const roots = names.filter((name) => !byName.get(name)?.dependsOn.length);
  // A hub may hold a dependency cycle, which has no root.
  return [...roots, ...names].map((name) => (drawn.has(name) ? '' : draw(name, '  ', '  '))).join('');
}

export function clusterAddonsText({ addons }: AddonsReport, cluster: string, paint: Paint): string {
  const blocks = Object.entries(addons).flatMap(([name, { types, clusters }]) => {
    const cell = clusters[cluster];
    if (!cell) return [];
    const observed = cell.observed ? `, observed ${shortTime(cell.observed)}` : '';
    const title = `${paint('bold', name)} (${types.join('+')}) ${versionOf(cell)}: ${paintCondition(paint, conditionOf(cell))}${observed}\n`;
    const rows = (cell.resources ?? []).map((each) => [
      `  ${plain(objectTitleOf(each))}`,
      paintCondition(paint, each.health),
      plain([each.message, each.drift].filter(Boolean).join('; ')),
    ]);
    return `${title}${cell.message ? `  ${plain(cell.message)}\n` : ''}${table(rows)}${containersText(cell.failedContainers, paint)}\n`;
  });
  if (blocks.length === 0) return `No addon selects ${cluster}.\n`;
  return `${blocks.join('')}${paint('bold', 'Dependencies')}, each addon under what it needs:\n${graphText(addons)}`;
}
