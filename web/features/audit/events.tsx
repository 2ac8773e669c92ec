import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ApiAuditEvent } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { StateIcon } from '../../components/status/state-label.tsx';
import { TimeAgo } from '../../components/text/time.tsx';
import { humanize } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';
import './events.css';

const stateOfAction: Record<string, string> = {
  ClusterStarted: 'Working',
  StageOpened: 'Working',
  WaveStarted: 'Working',
  Approved: 'Done',
};

/** Renders an audit action with an icon. Most actions' names end with the resulting state, as `RolloutHalted` does. */
export const AuditAction = ({ action }: { action: string }) => (
  <span className="with-icon">
    <StateIcon state={stateOfAction[action] ?? action.replace(/^(Cluster|Stage|Rollout|Wave)/, '')} />
    {humanize(action)}
  </span>
);

/** Pairs each event with a React key. Events have no id, and two events may be identical. */
export function withKeys(events: readonly ApiAuditEvent[]): [string, ApiAuditEvent][] {
  const counts = new Map<string, number>();
  return events.map((event) => {
    const text = JSON.stringify(event);
    counts.set(text, (counts.get(text) ?? 0) + 1);
    return [`${text}${counts.get(text)}`, event];
  });
}

export function RecentEvents({ object, limit }: { object?: string; limit: number }) {
  return (
    <Section title="Recent activity" extra={<Link href={urlFor.audit(object)}>Audit log</Link>}>
      <QueryResult query={useApiQuery('GET /audit', { query: { object, limit } })}>
        {({ items }) =>
          items.length === 0 ? (
            <EmptyState title="Nothing has happened yet" />
          ) : (
            <ol className="event-list card">
              {withKeys(items).map(([key, event]) => (
                <li key={key}>
                  <AuditAction action={event.action} />
                  <TimeAgo time={event.time} />
                  <p className="truncate">
                    {[
                      object ? event.revision && `revision ${event.revision}` : event.object,
                      event.scope,
                      event.pass,
                      event.object.startsWith('cluster/') ? undefined : (event.cluster ?? event.stage),
                    ]
                      .filter(Boolean)
                      .join(' · ') || event.actor}
                  </p>
                </li>
              ))}
            </ol>
          )
        }
      </QueryResult>
    </Section>
  );
}
