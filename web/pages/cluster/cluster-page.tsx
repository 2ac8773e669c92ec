import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ApiCluster } from '../../api/types.ts';
import { Page, Section } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { FindingList } from '../../components/status/finding-list.tsx';
import { StateLabel } from '../../components/status/state-label.tsx';
import { Timestamp } from '../../components/text/time.tsx';
import { RecentEvents } from '../../features/audit/events.tsx';
import { pauseCluster, resumeCluster } from '../../features/controls/actions.ts';
import { ControlButton } from '../../features/controls/control-buttons.tsx';
import { urlFor } from '../../lib/urls.ts';
import { ChangeList } from './change-list.tsx';
import { DependencyGraph } from './dependency-graph.tsx';
import { ObjectTable } from './object-table.tsx';
import './cluster-page.css';

export function ClusterPage({ name }: { name: string }) {
  const query = useApiQuery('GET /clusters/:cluster', { params: { cluster: name } });
  const { data } = query;
  return (
    <Page
      title={name}
      subtitle={data && <Subtitle cluster={data} />}
      actions={data && <ControlButton action={data.pause ? resumeCluster(name) : pauseCluster(name)} />}
    >
      <QueryResult query={query} ifNotFound={query.dataUpdatedAt > 0 && <Gone name={name} />}>
        {(cluster) => (
          <div className="with-sidebar">
            <div className="stack">
              <FindingList findings={findingsOf(cluster)} />
              <ChangeList cluster={cluster} />
              <DependencyGraph cluster={name} />
              <ObjectTable cluster={name} />
            </div>
            <div className="stack">
              <Labels cluster={cluster} />
              <RecentEvents cluster={name} limit={6} />
            </div>
          </div>
        )}
      </QueryResult>
    </Page>
  );
}

const Gone = ({ name }: { name: string }) => (
  <div role="alert">
    <EmptyState title="This cluster is gone">
      {name} was deleted or deregistered, and Sluice no longer works on it. The{' '}
      <Link href={urlFor.audit({ cluster: name })}>audit log</Link> says by whom.
    </EmptyState>
  </div>
);

const findingsOf = ({ unreachable, findings }: ApiCluster) => [
  ...(unreachable ? [{ severity: 'Error', code: unreachable.reason, message: unreachable.message }] : []),
  ...findings,
];

function Subtitle({ cluster: { health, fleet, maintenancePolicy, observeOnly, pause } }: { cluster: ApiCluster }) {
  return (
    <>
      <StateLabel state={health} />
      <p>
        Fleet <Link href={urlFor.fleet({ fleet })}>{fleet}</Link> ·{' '}
        {maintenancePolicy ? (
          <>
            maintenance policy <Link href={urlFor.timetable()}>{maintenancePolicy}</Link>
          </>
        ) : (
          'no maintenance policy'
        )}
        {observeOnly && ' · Observe mode'}
        {pause && ' · paused'}
        {pause?.until && (
          <>
            {' '}
            until <Timestamp time={pause.until} />
          </>
        )}
        {pause?.reason && `: ${pause.reason}`}
      </p>
    </>
  );
}

function Labels({ cluster: { labels } }: { cluster: ApiCluster }) {
  return (
    <Section title="Labels">
      <ul className="label-list card padded">
        {Object.entries(labels).map(([key, value]) => (
          <li key={key}>
            <span className="muted">{key}</span>
            <Link href={urlFor.fleet({ search: `${key}=${value}` })} aria-label={`Clusters with ${key}=${value}`}>
              {value}
            </Link>
          </li>
        ))}
      </ul>
    </Section>
  );
}
