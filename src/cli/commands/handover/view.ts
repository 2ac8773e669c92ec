import { distinct } from '../../../model/reporting/difference-summary.ts';
import { counted, joinLines, listNames } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { type Paint, plain, table } from '../../output.ts';
import type { ClusterHandover, HandoverReport, Obstacle } from './report.ts';

const words: Record<Obstacle['is'], string> = {
  WouldChange: 'would change',
  Drifted: 'drifted',
  Blocked: 'blocked',
  NotCompared: 'not compared',
};

function resultOf({ obstacles }: ClusterHandover, paint: Paint): string {
  const counts = [...groupBy(obstacles, ({ is }) => is)].map(
    ([is, alike]) => `${counted(distinct(alike.map(({ change }) => change)).length, 'addon')} ${words[is]}`,
  );
  return counts.length > 0 ? paint('red', counts.join(', ')) : paint('green', 'Nothing would change');
}

const namesOf = (names: readonly string[]): string => listNames(distinct(names), distinct(names).length);

/** Says each thing once, with all the addons and clusters that it holds for. */
function obstacleLines(clusters: readonly ClusterHandover[]): string[] {
  const all = clusters.flatMap(({ name, obstacles }) => obstacles.map((obstacle) => ({ ...obstacle, cluster: name })));
  return [...groupBy(all, ({ message }) => message)].map(
    ([message, alike]) =>
      `${namesOf(alike.map(({ change }) => change))} on ${namesOf(alike.map(({ cluster }) => cluster))}: ${plain(message)}`,
  );
}

function stepLines({ clusters, next, steps }: HandoverReport, paint: Paint): string[] {
  if (steps.length === 0)
    return [
      "No other tool's marks are on these objects. If helmfile or a pipeline runs helm for these releases, take them out of its files. Then remove any mode: Observe.",
    ];
  const isReady = clusters.every(({ name, obstacles }) => !next.includes(name) || obstacles.length === 0);
  return [
    paint('bold', `${isReady ? 'To' : 'Once that is settled, to'} hand over ${namesOf(next)}:`),
    ...steps.flatMap(({ instruction, commands }, index) => [
      '',
      `${index + 1}. ${plain(instruction)}`,
      ...commands.map((command) => `   ${plain(command)}`),
    ]),
  ];
}

export function handoverText(report: HandoverReport, paint: Paint): string {
  const rows = report.clusters.map((each) => [
    each.name,
    each.stages.join(','),
    String(each.addons),
    each.managedBy.join(', ') || '-',
    resultOf(each, paint),
  ]);
  const obstacles = obstacleLines(report.clusters);
  return [
    table([['CLUSTER', 'STAGE', 'ADDONS', 'MANAGED BY', 'ON TAKEOVER'], ...rows]),
    ...(obstacles.length > 0 ? [joinLines([...obstacles, 'sluice plan shows the differences.'])] : []),
    joinLines(stepLines(report, paint)),
  ].join('\n');
}
