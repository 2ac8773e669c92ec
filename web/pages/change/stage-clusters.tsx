import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { addressOf, useView } from '../../addresses.ts';
import { readOf } from '../../api/reads.ts';
import { partsOf, type Rollout, type Stage, type StageCluster } from '../../api/types.ts';
import { conditionsOf } from '../../parts/conditions.ts';
import { LongTable, pageSize } from '../../parts/long-table.tsx';
import { Message } from '../../parts/message.tsx';
import { Empty, Loaded, Section } from '../../parts/page.tsx';
import { Search } from '../../parts/search.tsx';
import { Marked, State } from '../../parts/state.tsx';
import { Legend } from '../../parts/tally.tsx';
import { Period } from '../../parts/time.tsx';
import { bareVersion, isRevision } from '../../words.ts';
import { useChosenStage } from './stages.tsx';

export function StageClusters({ rollout }: { rollout: Rollout }) {
  const stage = useChosenStage(rollout);
  return stage && <Clusters key={[rollout.scope, stage.pass, stage.name].join()} rollout={rollout} stage={stage} />;
}

/** Fewer are taken in at a glance, and need no filter. */
const many = 12;

function Clusters({ rollout: { change, revision, scope }, stage }: { rollout: Rollout; stage: Stage }) {
  const { view, linkTo, show } = useView<'state' | 'search'>();
  const [state, search] = [view.state as StageCluster['state'] | undefined, view.search];
  const readAt = (offset: number) =>
    readOf('GET /changes/:kind/:name/stages/:stage/clusters', {
      params: { ...partsOf(change), stage: stage.name },
      query: { revision, scope, pass: stage.pass, state, search, offset, limit: pageSize },
    });
  const first = useQuery({ ...readAt(0), placeholderData: keepPreviousData });
  const hasGates = stage.gates.length > 0;
  const head = (
    <>
      <th scope="col">Cluster</th>
      <th scope="col">State</th>
      <th scope="col">Version</th>
      {hasGates && <th scope="col">Gates</th>}
      <th scope="col">Detail</th>
    </>
  );
  const filters = (stage.count > many || state || search) && (
    <div className="row">
      <Legend counts={stage.counts} chosen={state} linkTo={(chosen) => linkTo({ state: chosen })} />
      <Search label="Find a cluster" value={search} onChange={(text) => show({ search: text })} />
    </div>
  );
  return (
    <Section title={`Clusters in ${stage.name}`} aside={filters}>
      <Loaded read={first}>
        {({ total }) =>
          total === 0 ? (
            <Empty title={stage.count === 0 ? 'This stage has no cluster' : 'No cluster matches'} />
          ) : (
            <LongTable<{ total: number }, StageCluster>
              key={[state, search].join()}
              label="Clusters"
              className="stage-clusters"
              total={total}
              head={head}
              readAt={readAt}
              keyOf={({ name }) => name}
            >
              {(cluster) => <Cells cluster={cluster} hasGates={hasGates} />}
            </LongTable>
          )
        }
      </Loaded>
    </Section>
  );
}

function Cells({ cluster, hasGates }: { cluster: StageCluster; hasGates: boolean }) {
  const { name, state, revision, units, gates } = cluster;
  const version = units[0]?.version;
  const message = cluster.message ?? conditionsOf(cluster)[0]?.message;
  return (
    <>
      <th scope="row">
        <Link href={addressOf.cluster(name)}>{name}</Link>
      </th>
      <td>
        <State state={state} />
      </td>
      <td title={version}>
        {bareVersion(version)} {isRevision(revision) && <span className="muted small">rev {revision}</span>}
      </td>
      {hasGates && (
        <td
          className="gates small"
          title={gates.map((gate) => `${gate.name}: ${gate.message ?? gate.result}`).join('\n')}
        >
          {gates.map((gate) => (
            <Marked key={gate.name} state={gate.result}>
              {gate.name}
            </Marked>
          ))}
        </td>
      )}
      <td className="muted" title={message}>
        {message ? <Message text={message} /> : <Period {...cluster} />}
      </td>
    </>
  );
}
