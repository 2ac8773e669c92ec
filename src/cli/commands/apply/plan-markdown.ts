import type { PlanReport } from '../../../model/reporting/report.ts';
import { dayAndTime, escapeMarkdown } from '../../output.ts';
import { rowsOf } from './plan-timetable.ts';
import {
  clusterNamesOf,
  nothingChanges,
  resourceLines,
  rolloutHeading,
  sampleOf,
  unfinishedRollouts,
} from './plan-view.ts';

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}diff\n${text}${fence}`;
}

/** Formats a plan as a comment for a pull request. */
export function planMarkdown(report: PlanReport): string {
  const findings = report.findings.map(({ severity, object, cluster, message }) => {
    const subject = [object, cluster].filter(Boolean).join(' on ');
    return `- **${severity}** ${subject && `${escapeMarkdown(subject)}: `}${escapeMarkdown(message)}`;
  });
  const timetables = unfinishedRollouts(report).flatMap((rollout) => {
    const rows = rowsOf(rollout).map(
      ({ title, isStage, start, end, note }) =>
        `| ${isStage ? `**${escapeMarkdown(title)}** | ` : ` | ${escapeMarkdown(title)}`} | ${dayAndTime(start)} | ${dayAndTime(end)} | ${escapeMarkdown(note)} |`,
    );
    return [
      `### ${escapeMarkdown(rolloutHeading(rollout))}`,
      ['| Stage | Clusters | Start (UTC) | End (UTC) | |', '|---|---|---|---|---|', ...rows].join('\n'),
    ];
  });
  const differences = report.differences.map((each) => {
    const heading = escapeMarkdown(
      `${each.change} on ${clusterNamesOf(each)}. ${each.summary}${each.diff ? sampleOf(each) : ''}`,
    );
    return each.diff ? `<details><summary>${heading}</summary>\n\n${fenced(each.diff)}\n\n</details>` : heading;
  });
  const parts = [
    ...resourceLines(report).map(escapeMarkdown),
    findings.join('\n'),
    ...timetables,
    ...differences,
  ].filter(Boolean);
  return `## Sluice plan\n\n${parts.length > 0 ? `${parts.join('\n\n')}\n` : nothingChanges}`;
}
