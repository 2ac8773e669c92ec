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
import { isRealRevision, versionDetailsOf, versionsOf } from '../../lib/versions.ts';

type Row = FleetMatrix['items'][number];
type Cell = Row['cells'][string];

interface Props extends Pick<FleetMatrix, 'total' | 'columns'> {
  /** The rows that decide how wide each column is. */
  firstRows: readonly Row[];
  pageQuery(offset: number): UseQueryOptions<FleetMatrix>;
}

export function MatrixTable({ total, columns, firstRows, pageQuery }: Props) {
  const head = (
    <>
      <th scope="col">Cluster</th>
      {columns.map(({ change, types }) => (
        <th key={change} scope="col" title={change} style={widthFor(firstRows.map(({ cells }) => cells[change]))}>
          <Link href={urlFor.change(change)}>{parseChangeId(change).name}</Link>
          <div>{types.join(', ') || humanize(parseChangeId(change).kind)}</div>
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

/** Returns what the cluster has of the change. */
function installedOf({ absence, units, revision }: Cell): string {
  if (absence) return humanize(absence);
  return versionsOf(units) || (isRealRevision(revision) ? `rev ${revision}` : '');
}

const hidesState = (cell: Cell): boolean =>
  cell.state === 'Done' || (cell.state === 'Waiting' && !cell.absence && installedOf(cell) !== '');

/** Widens a column whose cells hold several versions, so that none is cut off. */
function widthFor(cells: readonly (Cell | undefined)[]) {
  const lengths = cells.map((cell) =>
    cell ? installedOf(cell).length + (hidesState(cell) ? 0 : cell.state.length + 2) : 0,
  );
  const longest = Math.min(Math.max(0, ...lengths), 60);
  return longest > 14 ? { width: `calc(${longest}ch + 2.25rem)` } : undefined;
}

/**
 * Renders one change on one cluster. A cell that needs no attention shows only a version, so that the others stand out.
 */
function DeliveryCell({ cell }: { cell: Cell | undefined }) {
  if (!cell) return <td />;
  const { state, units, message } = cell;
  return (
    <td
      data-tone={toneOf(state)}
      title={[humanize(state), versionDetailsOf(units), message].filter(Boolean).join('\n')}
    >
      <span className="with-icon">
        <StateIcon state={state} />
        <span className={hidesState(cell) ? 'visually-hidden' : 'state-label'}>{humanize(state)} </span>
        <span>{installedOf(cell)}</span>
      </span>
    </td>
  );
}
