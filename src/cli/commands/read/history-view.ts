import type { AuditEvent, HistoryReport } from '../../../model/reporting/report.ts';
import { joinLines, shortTime } from '../../../model/reporting/wording.ts';
import { describeContent, inScope } from '../../../model/resources/rollout.ts';
import { describeCommit } from '../../../model/values/commit.ts';
import type { AuditRequest } from '../../../operations/status/history.ts';
import { type Paint, plain, table } from '../../output.ts';
import { paintState } from './status-view.ts';

const subjectOf = ({ object, revision, scope }: AuditEvent): string =>
  [object, revision !== undefined && `#${revision}`, scope && `[${scope}]`].filter(Boolean).join(' ');

const placeOf = ({ cluster, stage, pass }: AuditEvent): string =>
  [cluster ?? stage, pass && `(${pass})`].filter(Boolean).join(' ');

/** Says what the report leaves out, and how to see it. */
function omissionsOf({ hasOlder }: HistoryReport, { all, limit }: AuditRequest): string[] {
  return [
    ...(hasOlder ? [`These are the newest ${limit} events. To see older ones, raise --limit or add --until.`] : []),
    ...(all ? [] : ["Routine steps are left out. To see them, add --all, or --cluster for one cluster's whole log."]),
  ];
}

export function historyText(report: HistoryReport, paint: Paint, request: AuditRequest): string {
  const { revisions, events } = report;
  const isFiltered = [request.cluster, request.actor, request.since, request.until].some((each) => each !== undefined);
  const omissions = joinLines(omissionsOf(report, request));
  if (revisions.length + events.length === 0)
    return isFiltered ? `No event matches.\n${omissions}` : 'Nothing has happened yet.\n';
  const revisionRows = revisions.map(
    ({ change, revision, scope, state, created, summary, changed, commit, ending }) => [
      change + inScope(scope),
      String(revision),
      paintState(paint, state),
      shortTime(created),
      plain(describeContent({ summary, changed })),
      commit ? plain(describeCommit(commit)) : '',
      ending?.failed || (ending && state !== 'Done') ? plain(ending.message) : '',
    ],
  );
  const eventRows = events.map((event) => [
    shortTime(event.time),
    plain(event.actor),
    event.action,
    subjectOf(event),
    placeOf(event),
    plain(event.reason ?? ''),
  ]);
  const tables = [
    [
      [
        'CHANGE',
        'REVISION',
        'STATE',
        'CREATED',
        'CONTENT',
        revisions.some(({ commit }) => commit) ? 'COMMIT' : '',
        revisionRows.some((row) => row.at(-1)) ? 'ENDING' : '',
      ],
      ...revisionRows,
    ],
    [['TIME', 'WHO', 'WHAT', 'OBJECT', 'WHERE', 'WHY'], ...eventRows],
  ];
  return [...tables.filter((rows) => rows.length > 1).map(table), omissions].filter(Boolean).join('\n');
}

/** The reason of each of these actions says what happened, so a log line need not say it twice. */
const explainedActions = ['StageSoaking', 'StageAwaitingApproval', 'RolloutHalted', 'RolloutSuperseded'];

/** Formats an event as a log line: `12:00:05 addon/policy revision 2: failed on dev-1. …` */
export function eventLine(event: AuditEvent): string {
  const { time, object, revision, scope, pass: phase, reason } = event;
  const subject = `${object}${revision === undefined ? '' : ` revision ${revision}`}${scope ? inScope(scope) : ''}`;
  const inPhase = phase ? ` (${phase} phase)` : '';
  const start = `${time.slice(11, 19)} ${subject}`;
  if (reason && explainedActions.includes(event.action)) return `${start}${inPhase}: ${plain(reason)}\n`;
  return `${start}: ${describeAction(event)}${inPhase}${reason ? `. ${plain(reason)}` : ''}\n`;
}

/** Turns an action and its place into words: `ClusterFailed` is "failed on dev-1", `StagePassed` "stage dev passed". */
function describeAction({ action, object, stage, cluster }: AuditEvent): string {
  const words = action
    .replaceAll(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .toLowerCase()
    .replace(/^cluster /, '');
  if (cluster) return object === `cluster/${cluster}` ? words : `${words} on ${cluster}`;
  if (!stage) return words;
  return words.startsWith('stage ') ? `stage ${stage}${words.slice('stage'.length)}` : `${words} in stage ${stage}`;
}
