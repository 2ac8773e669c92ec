// Writes a review for a terminal.
import type { Difference } from '../../../model/reporting/difference.ts';
import type { RolloutReport } from '../../../model/reporting/report.ts';
import { joinLines } from '../../../model/reporting/wording.ts';
import { dayAndTime, type Paint, plain, severityStyles, table } from '../../output.ts';
import { sectionsOf, usualLimits } from './differences.ts';
import type { GroupedFinding, Review } from './review.ts';
import type { ChangeSummary } from './summary.ts';
import { rolloutHeading, rowsOf, type TimetableRow } from './timetable.ts';

export function reviewText(review: Review, paint: Paint, { full = false } = {}): string {
  return [
    joinLines([paint('bold', plain(review.headline)), ...review.notes.map(plain)]),
    ...review.changes.map((each) => summaryText(each, paint)),
    findingsText(review.findings, paint),
    ...differenceTexts(review.differences, paint, { full }),
    ...review.timetables.map((each) => timetableText(each, paint)),
  ]
    .filter(Boolean)
    .join('\n');
}

function summaryText({ title, rows }: ChangeSummary, paint: Paint): string {
  const cells = rows.flatMap(({ label, lines }) =>
    lines.map((line, index) => [`  ${paint('dim', (index === 0 ? label : '').padEnd(11))}`, plain(line)]),
  );
  return `${paint('bold', title)}\n${table(cells)}`;
}

export const findingsText = (findings: readonly GroupedFinding[], paint: Paint): string =>
  joinLines(
    findings.map(
      ({ severity, subject, message }) =>
        `${paint(severityStyles[severity], `${severity.toLowerCase()}:`)} ${plain(subject && `${subject}: `)}${plain(message)}`,
    ),
  );

const colours = new Map([
  ['+', 'green'],
  ['-', 'red'],
  ['!', 'yellow'],
] as const);

export function differenceTexts(differences: readonly Difference[], paint: Paint, { full = false } = {}): string[] {
  const painted = (line: string): string => {
    const [text, colour] = [line.replaceAll(/\p{Cc}/gu, ' '), colours.get(line[0] as '+')];
    return `  ${colour ? paint(colour, text) : text}`.trimEnd();
  };
  return sectionsOf(differences, { ...usualLimits, full }).map(({ change, heading, lines, omitted }) =>
    joinLines([
      `${paint('bold', change)} ${plain(heading)}`,
      ...lines.map(painted),
      ...(omitted.lines > 0 ? [paint('dim', '  --full shows every line.')] : []),
    ]),
  );
}

const barWidth = 24;

/** A stage's bar spans its waits and its soak. A cluster's bar spans its work. */
function barsOf(rows: readonly TimetableRow[]): string[] {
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

function timetableText(rollout: RolloutReport, paint: Paint): string {
  const rows = rowsOf(rollout);
  const bars = barsOf(rows);
  const cells = rows.map(({ title, isStage, start, end, note }, index) => [
    isStage ? paint('bold', title) : `  ${title}`,
    dayAndTime(start),
    dayAndTime(end),
    bars[index] ?? '',
    note,
  ]);
  return `${paint('bold', rolloutHeading(rollout))}\n${table([['STAGE/CLUSTERS', 'START (UTC)', 'END (UTC)', '', ''], ...cells])}`;
}
