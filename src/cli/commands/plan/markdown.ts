// Writes a review as a comment for a pull request.
import type { RolloutReport } from '../../../model/reporting/report.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { dayAndTime, escapeMarkdown } from '../../output.ts';
import { type DifferenceLimits, type DifferenceSection, sectionsOf, usualLimits } from './differences.ts';
import type { GroupedFinding, Review } from './review.ts';
import type { ChangeSummary } from './summary.ts';
import { rolloutHeading, rowsOf } from './timetable.ts';

/** GitHub takes 65,536 characters. Bytes are counted, since a character has at least one. */
export const maxCommentBytes = 65_000;

interface Limits extends DifferenceLimits {
  readonly differences: number;
  readonly timetables: number;
  readonly findings: number;
  readonly changes: number;
  /** The length of a line of the summary, a finding or a heading. */
  readonly characters: number;
}

const unlimited = { differences: Infinity, timetables: Infinity, findings: Infinity, changes: Infinity };

/** Each step gives up a little more, starting with what a reviewer needs least. The last leaves too little not to fit. */
const steps: readonly Partial<Limits>[] = [
  { full: false },
  { linesPerObject: 20, characters: 2000 },
  { linesPerObject: 10, timetables: 10 },
  { linesPerObject: 4, objectsPerDifference: 100 },
  { linesPerObject: 0, timetables: 3 },
  { objectsPerDifference: 25, characters: 1000 },
  { objectsPerDifference: 10, timetables: 0, differences: 50 },
  { differences: 10, findings: 100 },
  { differences: 0, findings: 50, changes: 50 },
  { findings: 25, changes: 25, characters: 500 },
  { findings: 10, changes: 10 },
  { findings: 5, changes: 1, characters: 120 },
];

/** `command` is `plan` or `diff`. A CI job finds its earlier comment by the marker on the first line. */
export function reviewMarkdown(review: Review, { command, full = false }: { command: string; full?: boolean }): string {
  let limits: Limits = { ...usualLimits, ...unlimited, characters: Infinity, full };
  let comment = commentOf(review, limits, { command, isFolded: false });
  for (const step of steps) {
    if (Buffer.byteLength(comment) <= maxCommentBytes) break;
    limits = { ...limits, ...step };
    comment = commentOf(review, limits, { command, isFolded: full });
  }
  return comment;
}

function commentOf(review: Review, limits: Limits, { command, isFolded }: { command: string; isFolded: boolean }) {
  let shortened = 0;
  const text = (written: string): string => {
    if (written.length <= limits.characters) return escapeMarkdown(written);
    shortened++;
    return `${escapeMarkdown(written.slice(0, limits.characters))}…`;
  };
  const sections = sectionsOf(review.differences.slice(0, limits.differences), limits);
  const parts = [
    `<!-- sluice-${command} -->\n## Sluice ${command}`,
    `**${text(review.headline)}**`,
    ...review.notes.slice(0, limits.changes + 3).map(text),
    ...review.changes.slice(0, limits.changes).map((each) => summaryOf(each, text)),
    ...headed(
      'Findings',
      review.findings
        .slice(0, limits.findings)
        .map((each) => findingOf(each, text))
        .join('\n'),
    ),
    ...headed('Differences', sections.map((each) => sectionOf(each, text)).join('\n\n')),
    ...headed(
      'Timetable',
      review.timetables
        .slice(0, limits.timetables)
        .map((each) => timetableOf(each, text))
        .join('\n\n'),
    ),
  ];
  const sum = (field: 'lines' | 'objects') => sections.reduce((total, { omitted }) => total + omitted[field], 0);
  const omissions: [count: number, noun: string, ending?: string][] = [
    [review.notes.length - limits.changes - 3, 'withdrawal'],
    [review.changes.length - limits.changes, 'change', ' of the summary'],
    [review.findings.length - limits.findings, 'finding'],
    [review.differences.length - limits.differences, 'difference'],
    [sum('objects'), 'object'],
    [sum('lines'), 'line', ' of diffs'],
    [review.timetables.length - limits.timetables, 'timetable'],
    [shortened, 'ending', ' of long lines'],
  ];
  const leftOut = [
    ...(isFolded ? ['the unfolded diffs'] : []),
    ...omissions.flatMap(([count, noun, ending = '']) => (count > 0 ? counted(count, noun) + ending : [])),
  ];
  const footer = `This comment leaves out ${leftOut.join(', ')}. \`sluice ${command} --full\` shows everything.`;
  return `${[...parts, ...(leftOut.length > 0 ? [footer] : [])].join('\n\n')}\n`;
}

/** Shortens and escapes a user's text. */
type Text = (written: string) => string;

const headed = (title: string, body: string): string[] => (body ? [`### ${title}`, body] : []);

function summaryOf({ title, rows }: ChangeSummary, text: Text): string {
  const items = rows.map(({ label, lines }) =>
    lines.length === 1
      ? `- **${label}:** ${text(lines.join())}`
      : [`- **${label}:**`, ...lines.slice(0, 8).map((line) => `  - ${text(line)}`)].join('\n'),
  );
  return `### ${text(title)}\n\n${items.join('\n')}`;
}

const findingOf = ({ severity, subject, message }: GroupedFinding, text: Text): string =>
  `- **${severity}** ${subject && `${text(subject)}: `}${text(message)}`;

const folded = (summary: string, body: string): string =>
  `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;

function sectionOf({ change, heading, lines }: DifferenceSection, text: Text): string {
  const title = text(`${change} ${heading}`);
  if (lines.length === 0) return title;
  const body = lines.map((line) => line.replaceAll(/\p{Cc}/gu, ' ')).join('\n');
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return folded(title, `${fence}diff\n${body}\n${fence}`);
}

function timetableOf(rollout: RolloutReport, text: Text): string {
  const rows = rowsOf(rollout).map(
    ({ title, isStage, start, end, note }) =>
      `| ${isStage ? `**${text(title)}** | ` : ` | ${text(title)}`} | ${dayAndTime(start)} | ${dayAndTime(end)} | ${text(note)} |`,
  );
  const head = ['| Stage | Clusters | Start (UTC) | End (UTC) | |', '|---|---|---|---|---|'];
  return folded(text(rolloutHeading(rollout)), [...head, ...rows].join('\n'));
}
