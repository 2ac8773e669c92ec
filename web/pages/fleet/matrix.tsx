import type { UseQueryOptions } from '@tanstack/react-query';
import { memo } from 'react';
import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { type Matrix, partsOf } from '../../api/types.ts';
import { LongTable } from '../../parts/long-table.tsx';
import { Glyph, Marked, toneOf } from '../../parts/state.tsx';
import { bareVersion, isRevision, spelledOut } from '../../words.ts';

type Row = Matrix['items'][number];

interface Props extends Pick<Matrix, 'total' | 'columns'> {
  readAt(offset: number): UseQueryOptions<Matrix>;
}

export function MatrixTable({ total, columns, readAt }: Props) {
  const head = (
    <>
      <th scope="col">Cluster</th>
      {columns.map(({ change, types }) => (
        <th key={change} scope="col" title={change}>
          <Link href={addressOf.change(change)}>{partsOf(change).name}</Link>
          <div className="clipped">{types.join(', ') || spelledOut(partsOf(change).kind)}</div>
        </th>
      ))}
    </>
  );
  return (
    <LongTable<Matrix, Row>
      label="Changes by cluster"
      className="matrix"
      total={total}
      head={head}
      readAt={readAt}
      keyOf={({ name }) => name}
    >
      {(row) => <Cells row={row} columns={columns} />}
    </LongTable>
  );
}

const Cells = memo(({ row, columns }: { row: Row; columns: Matrix['columns'] }) => (
  <>
    <th scope="row">
      <Marked state={row.health}>
        <Link href={addressOf.cluster(row.name)}>{row.name}</Link>
      </Marked>
    </th>
    {columns.map(({ change }) => (
      <Cell key={change} cell={row.cells[change]} />
    ))}
  </>
));

/** What is as it should be shows only its version, so that the eye falls on the rest. */
function Cell({ cell }: { cell: Row['cells'][string] | undefined }) {
  if (!cell) return <td />;
  const { state, version, revision, message } = cell;
  const has = bareVersion(version) ?? (isRevision(revision) ? `rev ${revision}` : '');
  const isQuiet = state === 'Done' || (state === 'Waiting' && has !== '');
  return (
    <td data-tone={toneOf(state)} title={[spelledOut(state), version, message].filter(Boolean).join(' · ')}>
      <span className="marked">
        <Glyph state={state} />
        <span className={isQuiet ? 'unseen' : 'state'}>{spelledOut(state)} </span>
        <span className="clipped">{has}</span>
      </span>
    </td>
  );
}
