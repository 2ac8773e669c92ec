import { Link, useLocation } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ApiAuditEvent } from '../../api/types.ts';
import { Page } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { TableHead } from '../../components/table/table-head.tsx';
import { Message } from '../../components/text/message.tsx';
import { Timestamp } from '../../components/text/time.tsx';
import { AuditAction, withKeys } from '../../features/audit/events.tsx';
import { urlFor, useUrlParams } from '../../lib/urls.ts';
import { AuditFilterForm, type AuditFilters } from './audit-filters.tsx';
import './audit-page.css';

const timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

const periods = [
  { label: 'Any time', since: undefined },
  { label: 'Last hour', since: '1h' },
  { label: 'Last 24 hours', since: '24h' },
  { label: 'Last 7 days', since: '7d' },
];

/** `cursor` lists the cursors of all the pages up to the one that is shown, so that Newer can go back by one. */
type Param = keyof AuditFilters | 'object' | 'all' | 'cursor';

export function AuditPage() {
  const { params, linkTo } = useUrlParams<Param>();
  const [, navigate] = useLocation();
  const { cluster, change, actor, since, until, object } = params;
  const filters = { cluster, change, actor, since, until };
  const isOfCluster = cluster !== undefined || object?.startsWith('cluster/') === true;
  const all = params.all === undefined ? isOfCluster : params.all === 'true';
  const cursors = params.cursor?.split(',') ?? [];
  const audit = useApiQuery('GET /audit', { query: { ...filters, object, all, cursor: cursors.at(-1), limit: 50 } });
  const filterBy = (edit: Partial<Record<Param, string>>) => linkTo({ ...edit, cursor: undefined });
  const isFiltered = Object.values({ ...filters, object }).some(Boolean);
  const subject = [change ?? object, cluster].filter(Boolean).join(' on ');
  return (
    <Page
      title={subject ? `Audit log of ${subject}` : 'Audit log'}
      subtitle={
        <p>
          Who did what, and what Sluice did by itself. Times are in {timeZone}.{' '}
          {isFiltered && <Link href={urlFor.audit()}>Clear the filters</Link>}
        </p>
      }
    >
      <div className="stack tight">
        <AuditFilterForm
          filters={filters}
          onSubmit={(next) => navigate(filterBy({ ...next, object: next.change || next.cluster ? undefined : object }))}
        />
        <div className="row space-between">
          <nav className="segmented-control" aria-label="Detail">
            <Link href={filterBy({ all: 'false' })} aria-current={!all}>
              Actions and turning points
            </Link>
            <Link href={filterBy({ all: 'true' })} aria-current={all}>
              Every step
            </Link>
          </nav>
          <nav className="segmented-control" aria-label="Period">
            {periods.map((period) => (
              <Link
                key={period.label}
                href={filterBy({ since: period.since, until: undefined })}
                aria-current={period.since === since && !until}
              >
                {period.label}
              </Link>
            ))}
          </nav>
        </div>
        <QueryResult query={audit}>
          {({ items, next }) => (
            <>
              {items.length === 0 ? (
                <EmptyState title={isFiltered ? 'No entry matches these filters' : 'The audit log has no entries'} />
              ) : (
                <EventTable key={params.cursor} events={items} />
              )}
              <Pagination cursors={cursors} next={next} />
            </>
          )}
        </QueryResult>
      </div>
    </Page>
  );
}

function Pagination({ cursors, next }: { cursors: readonly string[]; next?: string }) {
  const { linkTo } = useUrlParams<'cursor'>();
  if (cursors.length === 0 && !next) return null;
  const pageAt = (trail: readonly string[]) => linkTo({ cursor: trail.join(',') });
  return (
    <nav className="segmented-control" aria-label="Pages">
      <Link href={pageAt([])} aria-current={cursors.length === 0}>
        Newest
      </Link>
      {cursors.length > 0 && <Link href={pageAt(cursors.slice(0, -1))}>Newer</Link>}
      {next && <Link href={pageAt([...cursors, next])}>Older</Link>}
    </nav>
  );
}

function EventTable({ events }: { events: readonly ApiAuditEvent[] }) {
  return (
    <div className="audit-table card scrollable">
      <table>
        <TableHead names={['Time', 'Actor', 'Action', 'Object', 'Where', 'Reason']} />
        <tbody>
          {withKeys(events).map(([key, event]) => (
            <EventRow key={key} event={event} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Returns the URL of the log of an event's object, which is a cluster, a change or another resource. */
function logOf({ object, revision, cluster }: ApiAuditEvent): string {
  if (object.startsWith('cluster/')) return urlFor.audit({ cluster: object.slice('cluster/'.length) });
  return urlFor.audit(revision === undefined && cluster === undefined ? { object } : { change: object });
}

function EventRow({ event }: { event: ApiAuditEvent }) {
  const { time, actor, action, object, revision, scope, pass, stage, cluster, reason } = event;
  return (
    <tr>
      <td className="time muted">
        <Timestamp time={time} withSeconds />
      </td>
      <td className={actor === 'sluice' ? 'actor muted' : 'actor'}>{actor}</td>
      <td className="action">
        <AuditAction action={action} />
      </td>
      <td className="object">
        <Link href={logOf(event)}>{object}</Link>{' '}
        {revision !== undefined && <span className="revision muted small">rev {revision}</span>}
      </td>
      <td className="where">
        {cluster ? <Link href={urlFor.cluster(cluster)}>{cluster}</Link> : stage}{' '}
        <span className="muted small">{[scope && `in ${scope}`, pass].filter(Boolean).join(' · ')}</span>
      </td>
      <td className="reason muted">
        <Message text={reason} />
      </td>
    </tr>
  );
}
