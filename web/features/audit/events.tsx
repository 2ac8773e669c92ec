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
  DriftDetected: 'Drifted',
  DriftRepaired: 'Done',
  DriftEnded: 'Done',
};

/** Renders an audit action with an icon. Most actions' names end with the resulting state, as `RolloutHalted` does. */
export const AuditAction = ({ action }: { action: string }) => (
  <span className="with-icon">
    <StateIcon state={stateOfAction[action] ?? action.replace(/^(Cluster|Stage|Rollout|Wave)/, '')} />
    {humanize(action)}
  </span>
);

/** Pairs each event with a React key. Most events have no id, and two events may be identical. */
export function withKeys(events: readonly ApiAuditEvent[]): [string, ApiAuditEvent][] {
  const counts = new Map<string, number>();
  return events.map((event) => {
    const text = JSON.stringify(event);
    counts.set(text, (counts.get(text) ?? 0) + 1);
    return [`${text}${counts.get(text)}`, event];
  });
}

/** The one change or cluster whose events are shown. With neither, they are about the whole fleet. */
interface Subject {
  change?: string;
  cluster?: string;
}

/** Says what an event is about and who caused it, without repeating the subject of the page. */
function describeEvent(event: ApiAuditEvent, { change, cluster }: Subject): string {
  const { object, revision, scope, pass, actor } = event;
  const isOfCluster = object.startsWith('cluster/');
  return [
    object !== change && object !== `cluster/${cluster}` && object,
    revision !== undefined && `revision ${revision}`,
    scope,
    pass,
    !cluster && !isOfCluster && (event.cluster ?? event.stage),
    actor !== 'sluice' && `by ${actor}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** Renders the newest events: all those of a cluster, or else people's actions and turning points. */
export function RecentEvents({ limit, ...subject }: Subject & { limit: number }) {
  const query = { ...subject, all: subject.cluster !== undefined, limit };
  return (
    <Section title="Recent activity" extra={<Link href={urlFor.audit(subject)}>Audit log</Link>}>
      <QueryResult query={useApiQuery('GET /audit', { query })}>
        {({ items }) =>
          items.length === 0 ? (
            <EmptyState title="Nothing has happened yet" />
          ) : (
            <ol className="event-list card">
              {withKeys(items).map(([key, event]) => (
                <li key={key}>
                  <AuditAction action={event.action} />
                  <TimeAgo time={event.time} />
                  <p>{describeEvent(event, subject)}</p>
                </li>
              ))}
            </ol>
          )
        }
      </QueryResult>
    </Section>
  );
}
