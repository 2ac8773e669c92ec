import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { useRead } from '../../api/reads.ts';
import type { Cluster as Summary } from '../../api/types.ts';
import { CommandButton } from '../../controls/buttons.tsx';
import { pauseCluster, resumeCluster } from '../../controls/commands.ts';
import { RecentEvents } from '../../parts/events.tsx';
import { Remarks } from '../../parts/message.tsx';
import { Loaded, Page, Section } from '../../parts/page.tsx';
import { State } from '../../parts/state.tsx';
import { Moment } from '../../parts/time.tsx';
import { Changes } from './changes.tsx';
import { Graph } from './graph.tsx';
import { Objects } from './objects.tsx';
import './cluster.css';

export function Cluster({ name }: { name: string }) {
  const read = useRead('GET /clusters/:cluster', { params: { cluster: name } });
  const { data } = read;
  return (
    <Page
      title={name}
      about={data && <About cluster={data} />}
      actions={data && <CommandButton command={data.pause ? resumeCluster(name) : pauseCluster(name)} />}
    >
      <Loaded read={read}>
        {(cluster) => (
          <div className="with-aside">
            <div className="stack">
              <Remarks remarks={remarksOf(cluster)} />
              <Changes cluster={cluster} />
              <Graph cluster={name} />
              <Objects cluster={name} />
            </div>
            <div className="stack">
              <Labels cluster={cluster} />
              <RecentEvents object={`cluster/${name}`} limit={6} />
            </div>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

const remarksOf = ({ unreachable, findings }: Summary) => [
  ...(unreachable ? [{ severity: 'Error', code: unreachable.reason, message: unreachable.message }] : []),
  ...findings,
];

function About({ cluster: { health, fleet, maintenancePolicy, observeOnly, pause } }: { cluster: Summary }) {
  return (
    <>
      <State state={health} />
      <p>
        Fleet <Link href={addressOf.fleet({ fleet })}>{fleet}</Link> ·{' '}
        {maintenancePolicy ? (
          <>
            maintenance policy <Link href={addressOf.timetable()}>{maintenancePolicy}</Link>
          </>
        ) : (
          'always open'
        )}
        {observeOnly && ' · only observed'}
        {pause && ' · paused'}
        {pause?.until && (
          <>
            {' '}
            until <Moment time={pause.until} />
          </>
        )}
        {pause?.reason && `: ${pause.reason}`}
      </p>
    </>
  );
}

function Labels({ cluster: { labels } }: { cluster: Summary }) {
  return (
    <Section title="Labels">
      <ul className="labels card padded">
        {Object.entries(labels).map(([key, value]) => (
          <li key={key}>
            <span className="muted">{key}</span>
            <Link href={addressOf.fleet({ search: `${key}=${value}` })} aria-label={`Clusters with ${key}=${value}`}>
              {value}
            </Link>
          </li>
        ))}
      </ul>
    </Section>
  );
}
