import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { useRead } from '../../api/reads.ts';
import { CommandButton } from '../../controls/buttons.tsx';
import { pauseAll } from '../../controls/commands.ts';
import { RecentEvents } from '../../parts/events.tsx';
import { Needs } from '../../parts/needs.tsx';
import { Empty, Loaded, Page, Section } from '../../parts/page.tsx';
import { Bar, Legend } from '../../parts/tally.tsx';
import { counted, figure } from '../../words.ts';
import { Rollouts } from './rollouts.tsx';
import './now.css';

function headline(total: number | undefined): string {
  if (total === undefined) return 'Now';
  return total === 0
    ? 'Nothing needs a person'
    : `${counted(total, 'thing')} ${total === 1 ? 'needs' : 'need'} a person`;
}

export function Now() {
  const attention = useRead('GET /attention', {});

  const isPaused = attention.data?.items.some(({ need }) => need === 'AllPaused');
  return (
    <Page title={headline(attention.data?.total)} actions={isPaused === false && <CommandButton command={pauseAll} />}>
      <div className="with-aside">
        <div className="stack">
          <Loaded read={attention}>{({ items, total }) => total > 0 && <Needs items={items} total={total} />}</Loaded>
          <Rollouts />
        </div>
        <div className="stack">
          <Fleets />
          <RecentEvents limit={9} />
        </div>
      </div>
    </Page>
  );
}

const mostFleets = 8;

function Fleets() {
  return (
    <Section title="Fleets" aside={<Link href={addressOf.fleet()}>All clusters</Link>}>
      <Loaded read={useRead('GET /fleets', { query: { limit: 1 } })}>
        {({ fleets }) => {
          if (fleets.length === 0) return <Empty title="No cluster is registered" />;
          const shareWell = ({ health, count }: (typeof fleets)[number]) => (count ? (health.Healthy ?? 0) / count : 1);
          const shown = fleets.length > mostFleets ? fleets.toSorted((a, b) => shareWell(a) - shareWell(b)) : fleets;
          return (
            <ul className="card divided">
              {shown.slice(0, mostFleets).map(({ path, name, count, health }) => (
                <li key={path} className="stack close">
                  <div className="row apart">
                    <Link href={addressOf.fleet({ fleet: path })}>
                      <strong>{name}</strong>
                    </Link>
                    <span className="muted small">{counted(count, 'cluster')}</span>
                  </div>
                  <Bar counts={health} />
                  <Legend counts={health} />
                </li>
              ))}
              {fleets.length > mostFleets && <li className="muted">and {figure(fleets.length - mostFleets)} more</li>}
            </ul>
          );
        }}
      </Loaded>
    </Section>
  );
}
