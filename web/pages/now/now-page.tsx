import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import { Page, Section } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { StateBar, StateLegend } from '../../components/status/state-counts.tsx';
import { AttentionList } from '../../features/attention/attention-list.tsx';
import { RecentEvents } from '../../features/audit/events.tsx';
import { pauseAll } from '../../features/controls/actions.ts';
import { ApproveSeveralButton, ControlButton } from '../../features/controls/control-buttons.tsx';
import { formatCount, formatNumber } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';
import { RolloutSections } from './rollout-sections.tsx';
import './now-page.css';

function headline(total: number | undefined): string {
  if (total === undefined) return 'Now';
  return total === 0
    ? 'Nothing needs attention'
    : `${formatCount(total, 'thing')} ${total === 1 ? 'needs' : 'need'} attention`;
}

export function NowPage() {
  const attention = useApiQuery('GET /attention', {});

  const isPaused = attention.data?.items.some(({ need }) => need === 'AllPaused');
  return (
    <Page
      title={headline(attention.data?.total)}
      actions={
        <>
          <ApproveSeveralButton />
          {isPaused === false && <ControlButton action={pauseAll} />}
        </>
      }
    >
      <div className="with-sidebar">
        <div className="stack">
          <QueryResult query={attention}>
            {({ items, total }) => total > 0 && <AttentionList items={items} total={total} />}
          </QueryResult>
          <RolloutSections />
        </div>
        <div className="stack">
          <FleetHealth />
          <RecentEvents limit={9} />
        </div>
      </div>
    </Page>
  );
}

const maxFleets = 8;

function FleetHealth() {
  return (
    <Section title="Fleets" extra={<Link href={urlFor.fleet()}>All clusters</Link>}>
      <QueryResult query={useApiQuery('GET /fleets', { query: { limit: 1 } })}>
        {({ fleets }) => {
          if (fleets.length === 0) return <EmptyState title="No cluster is registered" />;
          const healthyShare = ({ health, count }: (typeof fleets)[number]) =>
            count ? (health.Healthy ?? 0) / count : 1;
          const shown =
            fleets.length > maxFleets ? fleets.toSorted((a, b) => healthyShare(a) - healthyShare(b)) : fleets;
          return (
            <ul className="card divided">
              {shown.slice(0, maxFleets).map(({ path, name, count, health }) => (
                <li key={path} className="stack tight">
                  <div className="row space-between">
                    <Link href={urlFor.fleet({ fleet: path })}>
                      <strong>{name}</strong>
                    </Link>
                    <span className="muted small">{formatCount(count, 'cluster')}</span>
                  </div>
                  <StateBar counts={health} />
                  <StateLegend counts={health} />
                </li>
              ))}
              {fleets.length > maxFleets && (
                <li className="muted">and {formatNumber(fleets.length - maxFleets)} more</li>
              )}
            </ul>
          );
        }}
      </QueryResult>
    </Section>
  );
}
