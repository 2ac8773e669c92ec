import { Link } from 'wouter';
import { addressOf } from '../addresses.ts';
import { useRead } from '../api/reads.ts';
import type { AuditEvent } from '../api/types.ts';
import { spelledOut } from '../words.ts';
import { Empty, Loaded, Section } from './page.tsx';
import { Glyph } from './state.tsx';
import { Ago } from './time.tsx';
import './events.css';

const stateOfAction: Record<string, string> = {
  ClusterStarted: 'Working',
  StageOpened: 'Working',
  WaveStarted: 'Working',
  Approved: 'Done',
};

/** Most actions end with the state that they led to, as `RolloutHalted` does. */
export const Action = ({ action }: { action: string }) => (
  <span className="marked">
    <Glyph state={stateOfAction[action] ?? action.replace(/^(Cluster|Stage|Rollout|Wave)/, '')} />
    {spelledOut(action)}
  </span>
);

/** Events have no id, and two may be alike. */
export function keyed(events: readonly AuditEvent[]): [string, AuditEvent][] {
  const counts = new Map<string, number>();
  return events.map((event) => {
    const text = JSON.stringify(event);
    counts.set(text, (counts.get(text) ?? 0) + 1);
    return [`${text}${counts.get(text)}`, event];
  });
}

export function RecentEvents({ object, limit }: { object?: string; limit: number }) {
  return (
    <Section title="Recent activity" aside={<Link href={addressOf.audit(object)}>Audit log</Link>}>
      <Loaded read={useRead('GET /audit', { query: { object, limit } })}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="Nothing has happened yet" />
          ) : (
            <ol className="events card">
              {keyed(items).map(([key, event]) => (
                <li key={key}>
                  <Action action={event.action} />
                  <Ago time={event.time} />
                  <p className="clipped">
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
      </Loaded>
    </Section>
  );
}
