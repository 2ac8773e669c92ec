import type { AuditEvent, HistoryReport } from '../../../model/reporting/report.ts';
import { shortTime } from '../../../model/reporting/wording.ts';
import { inScope } from '../../../model/resources/rollout.ts';
import { type Paint, plain, table } from '../../output.ts';
import { paintState } from './status-view.ts';

const subjectOf = ({ object, revision, scope }: AuditEvent): string =>
  [object, revision !== undefined && `#${revision}`, scope && `[${scope}]`].filter(Boolean).join(' ');

const placeOf = ({ cluster, stage, pass }: AuditEvent): string =>
  [cluster ?? stage, pass && `(${pass})`].filter(Boolean).join(' ');

export function historyText({ revisions, events }: HistoryReport, paint: Paint): string {
  if (revisions.length + events.length === 0) return 'Nothing has happened yet.\n';
  const revisionRows = revisions.map(({ change, revision, scope, state, created, summary }) => [
    change + inScope(scope),
    String(revision),
    paintState(paint, state),
    shortTime(created),
    plain(summary),
  ]);
  const eventRows = events.map((event) => [
    shortTime(event.time),
    plain(event.actor),
    event.action,
    subjectOf(event),
    placeOf(event),
    plain(event.reason ?? ''),
  ]);
  const tables = [
    [['CHANGE', 'REVISION', 'STATE', 'CREATED', 'CONTENT'], ...revisionRows],
    [['TIME', 'WHO', 'WHAT', 'OBJECT', 'WHERE', 'WHY'], ...eventRows],
  ];
  return tables
    .filter((rows) => rows.length > 1)
    .map(table)
    .join('\n');
}

/** Formats an event as a log line: `12:00:05 addon/policy #2 dev-1: cluster failed. …` */
export function eventLine(event: AuditEvent): string {
  const words = event.action.replaceAll(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
  const subject = [subjectOf(event), placeOf(event)].filter(Boolean).join(' ');
  return `${event.time.slice(11, 19)} ${subject}: ${words}${event.reason ? `. ${plain(event.reason)}` : ''}\n`;
}
