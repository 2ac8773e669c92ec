import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { useOffers, useRead } from '../../api/reads.ts';
import { type ChangeOnCluster, type Cluster, type Offer, partsOf } from '../../api/types.ts';
import { CommandButton, Offers } from '../../controls/buttons.tsx';
import { switchOff, switchOn } from '../../controls/commands.ts';
import { ChangeName } from '../../parts/change-name.tsx';
import { conditionsOf } from '../../parts/conditions.ts';
import { Message, Remarks } from '../../parts/message.tsx';
import { Empty, Loaded, Section } from '../../parts/page.tsx';
import { State } from '../../parts/state.tsx';
import { Period, Until } from '../../parts/time.tsx';
import { isRevision } from '../../words.ts';
import { Units } from './units.tsx';

const rank = ({ state, message }: ChangeOnCluster): number =>
  state === 'Done' && !message ? 2 : state === 'Waiting' ? 1 : 0;

export function Changes({ cluster }: { cluster: Cluster }) {
  const offers = useOffers({ cluster: cluster.name });
  return (
    <Section title="Changes">
      <Loaded read={useRead('GET /clusters/:cluster/why', { params: { cluster: cluster.name } })}>
        {({ changes }) =>
          changes.length === 0 ? (
            <Empty title="No change selects this cluster" />
          ) : (
            <ul className="card divided">
              {changes
                .toSorted((a, b) => rank(a) - rank(b))
                .map((each) => (
                  <Change
                    key={each.change}
                    report={each}
                    cluster={cluster}
                    offers={offers.filter(({ change }) => change === each.change)}
                  />
                ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}

function Change({ report, cluster, offers }: { report: ChangeOnCluster; cluster: Cluster; offers: Offer[] }) {
  const { change, scope, stage, state, revision, message, until, waits, units } = report;
  const { kind, name } = partsOf(change);
  const reasons = waits.length > 0 ? waits : message ? [{ message, until }] : [];
  const conditions = conditionsOf(report, message);
  const flip = cluster.switchedOff.includes(name) ? switchOn : switchOff;
  return (
    <li className="change" aria-label={change}>
      <header>
        <h3 className="clipped">
          <Link href={addressOf.change(change, { scope, stage })}>
            <ChangeName change={change} />
          </Link>
        </h3>
        <State state={state} />
        <span className="muted small">
          stage {stage}
          {isRevision(revision) && ` · revision ${revision}`}
          {report.start && ' · '}
          <Period {...report} />
        </span>
        <div className="row small">
          <Offers offers={offers} />
          {kind === 'addon' && <CommandButton command={flip(cluster.name, name)} />}
        </div>
      </header>
      {reasons.length > 0 && (
        <ol className="waits">
          {reasons.map((wait) => (
            <li key={wait.message}>
              <Message text={wait.message} />
              <Until time={wait.until} />
            </li>
          ))}
        </ol>
      )}
      <Remarks remarks={conditions} />
      <Units units={units} />
    </li>
  );
}
