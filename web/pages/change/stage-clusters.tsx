import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { apiQuery } from '../../api/queries.ts';
import type { ApiRollout, ApiStage, StageCluster } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { StateLegend } from '../../components/status/state-counts.tsx';
import { StateLabel, WithStateIcon } from '../../components/status/state-label.tsx';
import { SearchInput } from '../../components/table/search-input.tsx';
import { pageSize, VirtualTable } from '../../components/table/virtual-table.tsx';
import { Message } from '../../components/text/message.tsx';
import { StartOrEnd } from '../../components/text/time.tsx';
import { conditionsOf } from '../../features/rollouts/conditions.ts';
import { parseChangeId } from '../../lib/change-id.ts';
import { humanize } from '../../lib/format.ts';
import { urlFor, useUrlParams } from '../../lib/urls.ts';
import { isRealRevision, versionDetailsOf, versionsOf } from '../../lib/versions.ts';
import { RolloutEnding } from './rollout-ending.tsx';
import { useSelectedStage } from './stage-cards.tsx';

export function StageClusters({ rollout }: { rollout: ApiRollout }) {
  const stage = useSelectedStage(rollout);
  if (rollout.earlier) return <RolloutEnding rollout={rollout} />;
  return stage && <ClusterTable key={[rollout.scope, stage.pass, stage.name].join()} rollout={rollout} stage={stage} />;
}

/** A stage with at most this many clusters can be read at a glance, and gets no filters. */
const maxWithoutFilters = 12;

function ClusterTable({ rollout: { change, revision, scope }, stage }: { rollout: ApiRollout; stage: ApiStage }) {
  const { params, linkTo, setParams } = useUrlParams<'state' | 'search'>();
  const [state, search] = [params.state as StageCluster['state'] | undefined, params.search];
  const pageQuery = (offset: number) =>
    apiQuery('GET /changes/:kind/:name/stages/:stage/clusters', {
      params: { ...parseChangeId(change), stage: stage.name },
      query: { revision, scope, pass: stage.pass, state, search, offset, limit: pageSize },
    });
  const firstPage = useQuery({ ...pageQuery(0), placeholderData: keepPreviousData });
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
  const filters = (stage.count > maxWithoutFilters || state || search) && (
    <div className="row">
      <StateLegend counts={stage.counts} selected={state} linkTo={(selected) => linkTo({ state: selected })} />
      <SearchInput label="Find a cluster" value={search} onChange={(text) => setParams({ search: text })} />
    </div>
  );
  return (
    <Section title={`Clusters in ${stage.name}`} extra={filters}>
      <QueryResult query={firstPage}>
        {({ total }) =>
          total === 0 ? (
            <EmptyState
              title={
                stage.count === 0
                  ? stage.unaffected
                    ? 'This revision affects no cluster of this stage'
                    : 'This stage has no cluster'
                  : 'No cluster matches'
              }
            />
          ) : (
            <VirtualTable<{ total: number }, StageCluster>
              key={[state, search].join()}
              label="Clusters"
              className="stage-clusters"
              total={total}
              head={head}
              pageQuery={pageQuery}
              keyOf={({ name }) => name}
            >
              {(cluster) => <RowCells cluster={cluster} hasGates={hasGates} />}
            </VirtualTable>
          )
        }
      </QueryResult>
    </Section>
  );
}

function RowCells({ cluster, hasGates }: { cluster: StageCluster; hasGates: boolean }) {
  const { name, state, revision, absence, units, gates } = cluster;
  const message = cluster.message ?? conditionsOf(cluster)[0]?.message;
  return (
    <>
      <th scope="row">
        <Link href={urlFor.cluster(name)}>{name}</Link>
      </th>
      <td>
        <StateLabel state={state} />
      </td>
      <td title={versionDetailsOf(units)}>
        {absence ? humanize(absence) : versionsOf(units)}{' '}
        {isRealRevision(revision) && <span className="muted small">rev {revision}</span>}
      </td>
      {hasGates && (
        <td
          className="gates small"
          title={gates.map((gate) => `${gate.name}: ${gate.message ?? gate.result}`).join('\n')}
        >
          {gates.map((gate) => (
            <WithStateIcon key={gate.name} state={gate.result}>
              {gate.name}
            </WithStateIcon>
          ))}
        </td>
      )}
      <td className="muted" title={message}>
        {message ? <Message text={message} /> : <StartOrEnd {...cluster} />}
      </td>
    </>
  );
}
