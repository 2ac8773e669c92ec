// What `plan` and `diff` show, before it is written as text or as Markdown.
import type { Difference } from '../../../model/reporting/difference.ts';
import { clustersOf, rowsOfDifferences, type SummaryRow } from '../../../model/reporting/difference-summary.ts';
import { describeParts } from '../../../model/reporting/field-changes.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { PlanReport, RolloutReport } from '../../../model/reporting/report.ts';
import { counted, listNames } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { DiffReport } from '../../../operations/plan/diff.ts';
import { removalLine } from '../apply/apply-view.ts';
import { type ChangeSummary, rowsOfTimes } from './summary.ts';

export interface Review {
  readonly headline: string;
  /** What becomes of Sluice's own resources. */
  readonly notes: readonly string[];
  readonly changes: readonly ChangeSummary[];
  /** The gravest come first. */
  readonly findings: readonly GroupedFinding[];
  readonly differences: readonly Difference[];
  readonly timetables: readonly RolloutReport[];
}

/** The findings that differ only in their cluster, or only in their object. */
export interface GroupedFinding extends Pick<Finding, 'severity' | 'message'> {
  /** The objects and the clusters, such as `addon/web on dev-1, dev-2`. It may be empty. */
  readonly subject: string;
}

const severities = ['Blocker', 'Warning', 'Info'];

function groupFindings(findings: readonly Finding[], { full = false } = {}): GroupedFinding[] {
  const keyOf = ({ severity, code, message, object, cluster }: Finding) =>
    JSON.stringify([severity, code, message, cluster && [object]]);
  return [...groupBy(findings, keyOf).values()]
    .map((alike) => {
      const [objects, clusters] = (['object', 'cluster'] as const).map((field) => {
        const names = new Set(alike.flatMap((each) => each[field] ?? []));
        return listNames(names, names.size, full ? Infinity : 5);
      });
      const [{ severity, message }] = alike;
      return { severity, message, subject: [objects, clusters].filter(Boolean).join(' on ') };
    })
    .sort((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity));
}

const hasGaps = (findings: readonly Finding[]): boolean => findings.some(({ code }) => code === 'NotCompared');

const notAllCompared = 'No difference was found, but not everything could be compared';

const isUnfinished = ({ state, stages }: RolloutReport): boolean =>
  !['Done', 'Halted', 'RolledBack', 'Cancelled'].includes(state) ||
  stages.some(({ clusters }) => clusters.some((each) => each.forecast));

export function reviewOfPlan(report: PlanReport, { full = false } = {}): Review {
  const timetables = report.rollouts.filter(isUnfinished);
  const differencesOf = groupBy(report.differences, ({ change }) => change);
  const rolloutsOf = groupBy(timetables, ({ change }) => change);
  const ids = [...new Set([...differencesOf.keys(), ...rolloutsOf.keys()])].filter((id) => report.changes.includes(id));
  const changes = ids.sort().map((change): ChangeSummary => {
    const [differences = [], rollouts = []] = [differencesOf.get(change), rolloutsOf.get(change)];
    const [revision, clusters] = [rollouts[0]?.revision, clustersOf(differences).size];
    const about = [change, revision && `revision ${revision}`, clusters > 0 && `on ${counted(clusters, 'cluster')}`];
    const delivers =
      differences.length === 0 && rollouts[0] ? [{ label: 'Delivers', lines: [rollouts[0].summary] }] : [];
    return {
      title: about.filter(Boolean).join(' '),
      rows: [...delivers, ...rowsOfDifferences(differences, { full }), ...rowsOfTimes(change, differences, report)],
    };
  });
  const [notes, findings] = [resourceLines(report, { full }), groupFindings(report.findings, { full })];
  const clusters =
    report.differences.length > 0 ? ` on ${counted(clustersOf(report.differences).size, 'cluster')}` : '';
  const same = notes.length > 0 ? 'No cluster would change' : 'Nothing would change';
  const ifNone = hasGaps(report.findings) ? notAllCompared : same;
  const what = changes.length > 0 ? counted(changes.length, 'change') + clusters : ifNone;
  return {
    headline: headlineOf(what, findings),
    notes,
    changes,
    findings,
    differences: report.differences,
    timetables,
  };
}

const maxEdits = 12;

function rowsOfEdits({ from, parts }: DiffReport, { full }: { full: boolean }): SummaryRow[] {
  const lines = from ? describeParts(parts, full ? Infinity : maxEdits) : [];
  return lines.length > 0 ? [{ label: 'Edits', lines }] : [];
}

export function reviewOfDiff(report: DiffReport, { full = false } = {}): Review {
  const { change, from, to, differences, findings } = report;
  const rows = [...rowsOfEdits(report, { full }), ...rowsOfDifferences(differences, { full })];
  const titleOf = ({ revision, summary }: DiffReport['to']) => `revision ${revision} (${summary})`;
  const headline = `${change} ${from ? `from ${titleOf(from)} to` : 'at its first'} ${titleOf(to)}.`;
  const title = `${change} on ${counted(clustersOf(differences).size, 'cluster')}`;
  return {
    headline,
    notes: differences.length > 0 ? [] : [hasGaps(findings) ? `${notAllCompared}.` : 'The two deliver the same.'],
    changes: rows.length > 0 ? [{ title, rows }] : [],
    findings: groupFindings(findings, { full }),
    differences,
    timetables: [],
  };
}

function headlineOf(what: string, findings: readonly GroupedFinding[]): string {
  const counts = ['Blocker', 'Warning'].flatMap((severity) => {
    const count = findings.filter((each) => each.severity === severity).length;
    return count > 0 ? counted(count, severity.toLowerCase()) : [];
  });
  return counts.length > 0 ? `${what}, with ${counts.join(' and ')}.` : `${what}.`;
}

function resourceLines({ resources, removals }: PlanReport, { full }: { full: boolean }): string[] {
  const lines = (['created', 'configured', 'deleted'] as const).flatMap((result) => {
    const names = resources
      .filter((each) => each.result === result)
      .map(({ kind, name }) => `${kind.toLowerCase()}/${name}`);
    const most = full || result === 'deleted' ? Infinity : 10;
    return names.length > 0 ? `Would be ${result}: ${listNames(names, names.length, most)}` : [];
  });
  return [...lines, ...removals.map(removalLine)];
}
