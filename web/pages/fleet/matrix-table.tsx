import type { UseQueryOptions } from '@tanstack/react-query';
import { memo } from 'react';
import { Link } from 'wouter';
import type { FleetMatrix } from '../../api/types.ts';
import { toneOf } from '../../components/status/appearances.tsx';
import { StateIcon, WithStateIcon } from '../../components/status/state-label.tsx';
import { VirtualTable } from '../../components/table/virtual-table.tsx';
import { parseChangeId } from '../../lib/change-id.ts';
import { humanize } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';
import { isRealRevision, versionNumberOf } from '../../lib/versions.ts';

type Row = FleetMatrix['items'][number];

interface Props extends Pick<FleetMatrix, 'total' | 'columns'> {
  pageQuery(offset: number): UseQueryOptions<FleetMatrix>;
}

export function MatrixTable({ total, columns, pageQuery }: Props) {
  const head = (
    <>
      <th scope="col">Cluster</th>
      {columns.map(({ change, types }) => (
        <th key={change} scope="col" title={change}>
          <Link href={urlFor.change(change)}>{parseChangeId(change).name}</Link>
          <div className="truncate">{types.join(', ') || humanize(parseChangeId(change).kind)}</div>
        </th>
      ))}
    </>
  );
  return (
    <VirtualTable<FleetMatrix, Row>
      label="Changes by cluster"
      className="matrix"
      total={total}
      head={head}
      pageQuery={pageQuery}
      keyOf={({ name }) => name}
    >
      {(row) => <RowCells row={row} columns={columns} />}
    </VirtualTable>
  );
}

const RowCells = memo(({ row, columns }: { row: Row; columns: FleetMatrix['columns'] }) => (
  <>
    <th scope="row">
      <WithStateIcon state={row.health}>
        <Link href={urlFor.cluster(row.name)}>{row.name}</Link>
      </WithStateIcon>
    </th>
    {columns.map(({ change }) => (
      <DeliveryCell key={change} cell={row.cells[change]} />
    ))}
  </>
));

/**
 * Renders one change on one cluster. A cell that needs no attention shows only a version, so that the others stand out.
 */
function DeliveryCell({ cell }: { cell: Row['cells'][string] | undefined }) {
  if (!cell) return <td />;
  const { state, version, revision, message } = cell;
  const installed = versionNumberOf(version) ?? (isRealRevision(revision) ? `rev ${revision}` : '');
  const hidesState = state === 'Done' || (state === 'Waiting' && installed !== '');
  return (
    <td data-tone={toneOf(state)} title={[humanize(state), version, message].filter(Boolean).join(' · ')}>
      <span className="with-icon">
        <StateIcon state={state} />
        <span className={hidesState ? 'visually-hidden' : 'state-label'}>{humanize(state)} </span>
        <span className="truncate">{installed}</span>
      </span>
    </td>
  );
}
