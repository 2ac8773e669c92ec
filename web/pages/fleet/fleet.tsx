import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { addressOf, useView } from '../../addresses.ts';
import { readOf, useRead } from '../../api/reads.ts';
import type { Cluster } from '../../api/types.ts';
import { pageSize } from '../../parts/long-table.tsx';
import { Empty, Loaded, Page } from '../../parts/page.tsx';
import { Search } from '../../parts/search.tsx';
import { Legend } from '../../parts/tally.tsx';
import { counted } from '../../words.ts';
import { MatrixTable } from './matrix.tsx';
import { Tree } from './tree.tsx';
import './fleet.css';

export function Fleet() {
  const { view, linkTo, show } = useView<'fleet' | 'health' | 'search'>();
  const { fleet, search } = view;
  // A name has none of these signs, and a label selector is of little use without them.
  const isSelector = /[=(!]/.test(search ?? '');
  const query = { fleet, health: view.health as Cluster['health'], [isSelector ? 'selector' : 'search']: search };
  const readAt = (offset: number) => readOf('GET /matrix', { query: { ...query, offset, limit: pageSize } });
  const first = useQuery({ ...readAt(0), placeholderData: keepPreviousData });
  const tree = useRead('GET /fleets', { query: { limit: 1 } });
  const isNarrowed = Object.values(query).some(Boolean);
  return (
    <Page
      title={fleet?.replaceAll('/', ' / ') ?? 'All clusters'}
      actions={
        <Search label="Name, or labels such as a=b" value={search} onChange={(text) => show({ search: text })} />
      }
    >
      <div className="fleet">
        <Loaded read={tree}>
          {({ fleets }) => <Tree fleets={fleets} chosen={fleet} linkTo={(path) => linkTo({ fleet: path })} />}
        </Loaded>
        <Loaded read={first}>
          {({ total, columns, health }) => (
            <div className="stack close">
              <div className="row apart">
                <Legend counts={health} chosen={view.health} linkTo={(state) => linkTo({ health: state })} />
                <span className="muted small" role="status">
                  {counted(total, 'cluster')}
                </span>
              </div>
              {total > 0 ? (
                <MatrixTable key={addressOf.fleet(view)} total={total} columns={columns} readAt={readAt} />
              ) : isNarrowed ? (
                <Empty title="No cluster matches" />
              ) : (
                <Empty title="No cluster is registered">
                  To describe those of your kubeconfig: <code>sluice init</code>
                </Empty>
              )}
            </div>
          )}
        </Loaded>
      </div>
    </Page>
  );
}
