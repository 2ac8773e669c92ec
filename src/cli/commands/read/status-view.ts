import { join } from 'node:path';
import type { Reason } from '../../../model/reporting/reason.ts';
import {
  type ClusterReport,
  hasStagePassed,
  type ReportedCondition,
  type RolloutReport,
  type StageReport,
  type StatusReport,
  type WhyReport,
} from '../../../model/reporting/report.ts';
import { counted, shortTime } from '../../../model/reporting/wording.ts';
import { inScope } from '../../../model/resources/rollout.ts';
import { describeCommit } from '../../../model/values/commit.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { packageRoot } from '../../../system/process/package.ts';
import { dayAndTime, type Paint, plain, table } from '../../output.ts';
import { containersText } from './containers-view.ts';

const colours = {
  green: ['Done'],
  cyan: ['Progressing', 'Working', 'Soaking'],
  red: ['Halted', 'Failed', 'Unreachable', 'Stalled', 'Unhealthy'],
  yellow: [
    'AwaitingApproval',
    'Blocked',
    'Paused',
    'RollingBack',
    'RolledBack',
    'Skipped',
    'Cancelled',
    'Drifted',
    'Behind',
  ],
} as const;

export function paintState(paint: Paint, state: string): string {
  const [colour] = Object.entries(colours).find(([, states]) => states.some((each) => each === state)) ?? ['dim'];
  return paint(colour as keyof typeof colours | 'dim', state);
}

function explanation({ message, until }: Partial<Reason>, now: number): string {
  const left = until === undefined ? 0 : Date.parse(until) - now;
  const text = plain(message ?? '');
  // The time comes first, since a narrow screen cuts off the end of a line, and a message may end with a command to copy.
  return until && left > 0 ? `[${formatDuration(left)} left, until ${shortTime(until)}] ${text}` : text;
}

const severityColours = { INFO: 'dim', WARNING: 'yellow', ERROR: 'red' } as const;

export const conditionLines = (conditions: readonly ReportedCondition[], paint: Paint): string =>
  conditions
    .map(
      ({ code, severity, details, documentationLink }) =>
        `${code} ${paint(severityColours[severity], severity)} ${plain(details)} ${paint('dim', join(packageRoot, documentationLink))}\n`,
    )
    .join('');

function expectation({ start, end, state }: Pick<StageReport, 'start' | 'end'> & { state: string }): string {
  const hasBegun = !['Pending', 'AwaitingApproval', 'Waiting'].includes(state);
  const times = [!hasBegun && start && `start ${dayAndTime(start)}`, end && `end ${dayAndTime(end)}`].filter(Boolean);
  return times.length > 0 ? `Expected to ${times.join(' and ')} UTC.` : '';
}

/** In a stage with more clusters than this, clusters in the same state share a row. */
const maxRowsPerStage = 12;

/** Lists each version once, since a control plane and its pools mostly have the same version. */
export const unitVersionsOf = ({ units }: Pick<ClusterReport, 'units'>): string =>
  plain([...new Set(units.flatMap(({ version }) => version ?? []))].join(', ')) || '-';

const absences = { NotInstalled: 'not installed', LeftRunning: 'left running' };

/** Returns a rollout's state with what qualifies it: `Halted, paused`, or `Done, but missing on 1 cluster`. */
function rolloutStateText(
  { state, paused, expedited, missingOn, unhealthyOn }: Omit<RolloutReport, 'stages'>,
  paint: Paint,
): string {
  const exceptions = [
    missingOn && `missing on ${counted(missingOn, 'cluster')}`,
    unhealthyOn && `unhealthy on ${counted(unhealthyOn, 'cluster')}`,
  ].filter(Boolean);
  return [
    exceptions.length > 0 ? paint('yellow', `Done, but ${exceptions.join(' and ')}`) : paintState(paint, state),
    paused && state !== 'Paused' && (state === 'RollingBack' ? 'held by the pause' : 'paused'),
    expedited && `expedited (${plain(expedited)})`,
  ]
    .filter(Boolean)
    .join(', ');
}

function clusterRows(clusters: readonly ClusterReport[], paint: Paint, now: number): string[][] {
  const alike = new Map<string, { first: ClusterReport; count: number }>();
  for (const cluster of clusters) {
    const isOrdinary = clusters.length > maxRowsPerStage && ['Done', 'Waiting', 'Working'].includes(cluster.state);
    const key = isOrdinary ? [cluster.state, cluster.revision, cluster.reason].join() : cluster.name;
    alike.set(key, { first: alike.get(key)?.first ?? cluster, count: (alike.get(key)?.count ?? 0) + 1 });
  }
  return [...alike.values()].map(({ first, count }) => [
    `  ${first.name}${count > 1 ? ` and ${count - 1} more` : ''}`,
    paintState(paint, first.state),
    first.revision === undefined ? '-' : String(first.revision),
    first.absence && first.absence !== 'NotDelivered' ? absences[first.absence] : unitVersionsOf(first),
    [first.conditions?.map(({ code }) => `${code}:`).at(-1), explanation(first, now)].filter(Boolean).join(' '),
  ]);
}

function rolloutText(report: RolloutReport, paint: Paint, now: number): string {
  const { change, revision, scope, summary, changed, commit, stages, conditions = [], ...why } = report;
  const hasPhases = new Set(stages.map(({ pass }) => pass)).size > 1;
  const stageRow = (stage: StageReport): string[] => [
    paint('bold', hasPhases ? `${stage.name} (${stage.pass})` : stage.name),
    paintState(paint, stage.state),
    '',
    '',
    [stage.forecast && expectation(stage), explanation(stage, now)].filter(Boolean).join(' '),
  ];
  // With several phases, a cluster is listed only in the first phase that its stage has yet to pass.
  const isPresent = (stage: StageReport): boolean =>
    stage ===
    (stages.find(({ name, state }) => name === stage.name && state !== 'Done') ??
      stages.findLast(({ name }) => name === stage.name));
  const rows = stages
    .filter(({ clusters }) => !hasPhases || clusters.length > 0)
    .flatMap((stage) => [stageRow(stage), ...(isPresent(stage) ? clusterRows(stage.clusters, paint, now) : [])]);
  const title = `${paint('bold', change)} revision ${revision}${inScope(scope)} (${plain(summary)})`;
  const isSaidBelow =
    rows.some((row) => why.message && row.at(-1)?.includes(plain(why.message))) ||
    conditions.some(({ details }) => details === why.message);
  const edit = changed ? `${paint('dim', `Changed ${plain(changed)}`)}\n` : '';
  const origin = commit
    ? `${paint('dim', `Commit ${plain(describeCommit(commit))}, from source/${commit.source}`)}\n`
    : '';
  const withLogs = stages.flatMap(({ clusters }) => clusters).find(({ hasLogs }) => hasLogs);
  const hint = withLogs ? `To see the logs of the failed containers: sluice why ${withLogs.name}\n` : '';
  const header = ['STAGE/CLUSTER', 'STATE', 'REVISION', 'VERSION', 'DETAIL'].map((name) => paint('dim', name));
  return `${title}: ${rolloutStateText(report, paint)}${isSaidBelow || !why.message ? '' : `. ${explanation(why, now)}`}\n${edit}${origin}${conditionLines(conditions, paint)}${table([header, ...rows])}${hint}`;
}

export function statusText({ rollouts }: StatusReport, paint: Paint, now: number): string {
  return rollouts.length === 0
    ? 'There are no rollouts.\n'
    : rollouts.map((each) => rolloutText(each, paint, now)).join('\n');
}

/** Formats one line for each rollout, for a screen on which the whole status does not fit. */
export function briefStatusText({ rollouts }: StatusReport, paint: Paint, now: number): string {
  const rows = rollouts
    .filter(({ state }) => state !== 'Done')
    .map(({ stages, ...each }) => {
      const front = stages.find((stage) => !hasStagePassed(stage));
      return [
        `${each.change} #${each.revision}`,
        rolloutStateText(each, paint),
        front?.name ?? '',
        explanation(each, now),
      ];
    });
  return `${counted(rollouts.length - rows.length, 'rollout')} done, of ${rollouts.length}\n${table(rows)}`;
}

export function whyText({ cluster, changes }: WhyReport, paint: Paint, now: number): string {
  if (changes.length === 0) return `No change selects ${cluster}.\n`;
  const coded = (why: Partial<Reason>): string => `${paint('dim', `${why.reason}:`)} ${explanation(why, now)}`;
  const blocks = changes.map(({ change, stage, state, revision, absence, waits, ...why }) => {
    const has =
      revision === undefined ? absence && absence !== 'NotDelivered' && absences[absence] : `at revision ${revision}`;
    const heading = `${paint('bold', change)}: ${cluster} is ${paintState(paint, state)} in stage ${stage}${has ? `, ${has}` : ''}`;
    const own =
      why.message && !waits.some(({ reason, message }) => message === why.message || reason === why.reason)
        ? [`  ${coded(why)}`]
        : [];
    const next = [
      ...waits.map((wait, index) => `  ${index + 1}. ${coded(wait)}`),
      ...(why.forecast ? [`  ${expectation({ ...why, state })}`] : []),
    ];
    return [heading, ...own, ''].join('\n') + containersText(why.failedContainers, paint) + [...next, ''].join('\n');
  });
  return blocks.join('\n');
}
