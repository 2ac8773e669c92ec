import type { ClusterReport, Difference, PlanReport, RolloutReport, StageReport } from '../../model/report.ts';
import { counted, listNames } from '../../model/wording.ts';
import { escaped, type Paint, plain, table } from '../output.ts';
import { removalLine } from './removals.ts';

/** `Tue 2027-03-02 02:00`, in UTC. */
export function dayAndTime(timestamp: string | undefined): string {
  return timestamp
    ? `${new Date(timestamp).toUTCString().slice(0, 3)} ${timestamp.slice(0, 10)} ${timestamp.slice(11, 16)}`
    : '?';
}

interface Row {
  readonly title: string;
  readonly isStage: boolean;
  readonly start?: string;
  readonly end?: string;
  readonly note: string;
}

const mostClusterRows = 8;

/** Clusters that start together share a row, and those of a long stage's later batches share the last. */
function clusterRows(clusters: readonly ClusterReport[]): Row[] {
  const batches = new Map<string, ClusterReport[]>();
  for (const cluster of clusters.filter(({ state }) => state !== 'Done')) {
    const key = `${cluster.start ?? '~'} ${cluster.reason}`;
    const batch = batches.get(key) ?? [];
    batch.push(cluster);
    batches.set(key, batch);
  }
  const inOrder = [...batches].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, batch]) => batch);
  return [...inOrder.slice(0, mostClusterRows), inOrder.slice(mostClusterRows).flat()].flatMap((batch) => {
    const [first] = batch;
    if (!first) return [];
    const isTelling = !first.start || first.reason === 'OutsideWindow' || first.reason === 'InExclusion';
    const title = listNames(
      batch.map(({ name }) => name),
      batch.length,
      2,
    );
    return [
      {
        title,
        isStage: false,
        start: first.start,
        end: batch.at(-1)?.end,
        note: isTelling ? plain(first.message ?? '') : '',
      },
    ];
  });
}

function stageRow(
  { name, pass, state, start, end, clusters, approvalAssumed, message }: StageReport,
  hasPasses: boolean,
): Row {
  const notes = [
    counted(clusters.length, 'cluster'),
    state === 'Done' && 'passed',
    approvalAssumed && 'needs approval, taken as given',
    !end && message,
  ];
  return {
    title: hasPasses ? `${name} (${pass})` : name,
    isStage: true,
    start,
    end,
    note: plain(notes.filter(Boolean).join('; ')),
  };
}

function rowsOf({ stages }: RolloutReport): Row[] {
  const hasPasses = new Set(stages.map(({ pass }) => pass)).size > 1;
  return stages
    .filter(({ clusters }) => !hasPasses || clusters.length > 0)
    .flatMap((stage) => [stageRow(stage, hasPasses), ...clusterRows(stage.clusters)]);
}

const barWidth = 24;

/** A stage's bar spans its waits and its soak; a cluster's, its work. */
function barsOf(rows: readonly Row[]): string[] {
  const times = rows.flatMap(({ start, end }) => [start, end]).flatMap((time) => (time ? [Date.parse(time)] : []));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const column = (time: string): number =>
    Math.min(barWidth - 1, Math.floor(((Date.parse(time) - first) / (last - first || 1)) * barWidth));
  return rows.map(({ start, end, isStage }) => {
    const bar =
      start && end ? '·'.repeat(column(start)) + (isStage ? '░' : '█').repeat(column(end) - column(start) + 1) : '';
    return bar.padEnd(barWidth, '·');
  });
}

const titleOf = ({ change, revision, scope, summary }: RolloutReport): string =>
  `${change} revision ${revision}${scope === 'all' ? '' : ` in ${scope}`} (${plain(summary)})`;

const whoOf = ({ clusters }: Difference): string => listNames(clusters, clusters.length);

const sampleOf = ({ clusters }: Difference): string => (clusters.length > 1 ? ` (shown for ${clusters[0]})` : '');

const unfinished = ({ rollouts }: PlanReport): RolloutReport[] =>
  rollouts.filter(
    ({ state, stages }) =>
      !['Done', 'Halted', 'RolledBack', 'Cancelled'].includes(state) ||
      stages.some(({ clusters }) => clusters.some((each) => each.forecast)),
  );

function resourceLines({ resources, removals }: PlanReport): string[] {
  const lines = (['created', 'configured', 'deleted'] as const).flatMap((result) => {
    const names = resources
      .filter((each) => each.result === result)
      .map(({ kind, name }) => `${kind.toLowerCase()}/${name}`);
    return names.length > 0
      ? [`Would be ${result}: ${listNames(names, names.length, result === 'deleted' ? Infinity : 10)}`]
      : [];
  });
  return [...lines, ...removals.map(removalLine)];
}

const nothing = 'Nothing would change.\n';

export function differenceLines(differences: PlanReport['differences'], paint: Paint): string[] {
  const colours = { '+': 'green', '-': 'red' } as const;
  const diffLine = (line: string): string => {
    const text = line.replaceAll(/\p{Cc}/gu, ' ');
    return line[0] === '+' || line[0] === '-' ? paint(colours[line[0]], text) : text;
  };
  return differences.map((each) => {
    const heading = `${paint('bold', each.change)} on ${whoOf(each)}. ${plain(each.summary)}${each.diff ? sampleOf(each) : ''}`;
    return [
      heading,
      ...(each.diff === '' ? ['The manifests stay as they are.'] : (each.diff?.trimEnd().split('\n') ?? [])).map(
        (line) => `  ${diffLine(line)}`,
      ),
      '',
    ].join('\n');
  });
}

export function planText(report: PlanReport, paint: Paint): string {
  const differences = differenceLines(report.differences, paint);
  const timetables = unfinished(report).map((rollout) => {
    const rows = rowsOf(rollout);
    const bars = barsOf(rows);
    const cells = rows.map(({ title, isStage, start, end, note }, index) => [
      isStage ? paint('bold', title) : `  ${title}`,
      dayAndTime(start),
      dayAndTime(end),
      bars[index] ?? '',
      note,
    ]);
    return `${paint('bold', titleOf(rollout))}\n${table([['STAGE/CLUSTERS', 'START (UTC)', 'END (UTC)', '', ''], ...cells])}`;
  });
  const resources = resourceLines(report)
    .map((line) => `${line}\n`)
    .join('');
  return [resources, ...differences, ...timetables].filter(Boolean).join('\n') || nothing;
}

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}diff\n${text}${fence}`;
}

/** For a comment on a pull request. */
export function planMarkdown(report: PlanReport): string {
  const findings = report.findings.map(({ severity, object, cluster, message }) => {
    const subject = [object, cluster].filter(Boolean).join(' on ');
    return `- **${severity}** ${subject && `${escaped(subject)}: `}${escaped(message)}`;
  });
  const timetables = unfinished(report).flatMap((rollout) => {
    const rows = rowsOf(rollout).map(
      ({ title, isStage, start, end, note }) =>
        `| ${isStage ? `**${escaped(title)}** | ` : ` | ${escaped(title)}`} | ${dayAndTime(start)} | ${dayAndTime(end)} | ${escaped(note)} |`,
    );
    return [
      `### ${escaped(titleOf(rollout))}`,
      ['| Stage | Clusters | Start (UTC) | End (UTC) | |', '|---|---|---|---|---|', ...rows].join('\n'),
    ];
  });
  const differences = report.differences.map((each) => {
    const heading = escaped(`${each.change} on ${whoOf(each)}. ${each.summary}${each.diff ? sampleOf(each) : ''}`);
    return each.diff ? `<details><summary>${heading}</summary>\n\n${fenced(each.diff)}\n\n</details>` : heading;
  });
  const parts = [...resourceLines(report).map(escaped), findings.join('\n'), ...timetables, ...differences].filter(
    Boolean,
  );
  return `## Sluice plan\n\n${parts.length > 0 ? `${parts.join('\n\n')}\n` : nothing}`;
}
