import { Link } from 'wouter';
import { addressOf, useView } from '../addresses.ts';
import { useRead } from '../api/reads.ts';
import type { AuditEvent } from '../api/types.ts';
import { ChangeName } from '../parts/change-name.tsx';
import { Action, keyed } from '../parts/events.tsx';
import { Message } from '../parts/message.tsx';
import { Columns, Empty, Loaded, Page } from '../parts/page.tsx';
import { Moment } from '../parts/time.tsx';
import './audit.css';

export function Audit() {
  const { view, linkTo } = useView<'object' | 'cursor'>();
  const { object, cursor } = view;
  const read = useRead('GET /audit', { query: { object, cursor, limit: 50 } });
  const next = read.data?.next;
  const pages = (cursor || next) && (
    <nav className="choices" aria-label="Pages">
      <Link href={linkTo({ cursor: undefined })} aria-current={!cursor}>
        Newest
      </Link>
      {next && <Link href={linkTo({ cursor: next })}>Older</Link>}
    </nav>
  );
  return (
    <Page
      title={object ? `Audit log of ${object}` : 'Audit log'}
      about={
        <p>
          Who did what, and what Sluice did by itself. {object && <Link href={addressOf.audit()}>Show everything</Link>}
        </p>
      }
      actions={pages}
    >
      <Loaded read={read}>
        {({ items }) =>
          items.length === 0 ? <Empty title="Nothing is on record" /> : <Events key={cursor} events={items} />
        }
      </Loaded>
    </Page>
  );
}

function Events({ events }: { events: readonly AuditEvent[] }) {
  return (
    <div className="audit card scrolls">
      <table>
        <Columns names={['Time', 'Actor', 'Action', 'Object', 'Where', 'Reason']} />
        <tbody>
          {keyed(events).map(
            ([key, { time, actor, action, object, revision, scope, pass, stage, cluster, reason }]) => (
              <tr key={key}>
                <td className="muted">
                  <Moment time={time} seconds />
                </td>
                <td className={actor === 'sluice' ? 'muted' : undefined}>{actor}</td>
                <td>
                  <Action action={action} />
                </td>
                <td>
                  <Link href={addressOf.audit(object)}>
                    <ChangeName change={object} />
                  </Link>{' '}
                  {revision !== undefined && <span className="muted small">rev {revision}</span>}
                </td>
                <td>
                  {cluster ? <Link href={addressOf.cluster(cluster)}>{cluster}</Link> : stage}{' '}
                  <span className="muted small">{[scope && `in ${scope}`, pass].filter(Boolean).join(' · ')}</span>
                </td>
                <td className="muted">
                  <Message text={reason} />
                </td>
              </tr>
            ),
          )}
        </tbody>
      </table>
    </div>
  );
}
