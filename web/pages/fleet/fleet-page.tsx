import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { apiQuery, useApiQuery } from '../../api/queries.ts';
import type { ApiCluster } from '../../api/types.ts';
import { Page } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { StateLegend } from '../../components/status/state-counts.tsx';
import { SearchInput } from '../../components/table/search-input.tsx';
import { pageSize } from '../../components/table/virtual-table.tsx';
import { formatCount } from '../../lib/format.ts';
import { urlFor, useUrlParams } from '../../lib/urls.ts';
import { FleetTree } from './fleet-tree.tsx';
import { MatrixTable } from './matrix-table.tsx';
import './fleet-page.css';

export function FleetPage() {
  const { params, linkTo, setParams } = useUrlParams<'fleet' | 'health' | 'search'>();
  const { fleet, search } = params;
  // No name has these characters. A single word may be either, and the search finds both names and label keys.
  const isSelector = /[=(!,]/.test(search ?? '');
  const query = { fleet, health: params.health as ApiCluster['health'], [isSelector ? 'selector' : 'search']: search };
  const pageQuery = (offset: number) => apiQuery('GET /matrix', { query: { ...query, offset, limit: pageSize } });
  const firstPage = useQuery({ ...pageQuery(0), placeholderData: keepPreviousData });
  const tree = useApiQuery('GET /fleets', { query: { limit: 1 } });
  const isFiltered = Object.values(query).some(Boolean);
  return (
    <Page
      title={fleet?.replaceAll('/', ' / ') ?? 'All clusters'}
      actions={
        <SearchInput
          label="Name, or labels such as a=b"
          value={search}
          onChange={(text) => setParams({ search: text })}
        />
      }
    >
      <div className="fleet-layout">
        <QueryResult query={tree}>
          {({ fleets }) => <FleetTree fleets={fleets} selected={fleet} linkTo={(path) => linkTo({ fleet: path })} />}
        </QueryResult>
        <QueryResult query={firstPage}>
          {({ total, columns, health, items }) => (
            <div className="stack tight">
              <div className="row space-between">
                <StateLegend counts={health} selected={params.health} linkTo={(state) => linkTo({ health: state })} />
                <span className="muted small" role="status">
                  {formatCount(total, 'cluster')}
                </span>
              </div>
              {total > 0 ? (
                <MatrixTable
                  key={urlFor.fleet(params)}
                  total={total}
                  columns={columns}
                  firstRows={items}
                  pageQuery={pageQuery}
                />
              ) : isFiltered ? (
                <EmptyState title="No cluster matches" />
              ) : (
                <EmptyState title="No cluster is registered">
                  To write a starting file from your kubeconfig: <code>sluice init</code>
                </EmptyState>
              )}
            </div>
          )}
        </QueryResult>
      </div>
    </Page>
  );
}
