import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { ResponseOf } from '../../../src/server/api/client.ts';
import { callApi } from '../../api/client.ts';
import { onDemand } from '../../api/live-updates.ts';
import type { ApiRevisionChanges } from '../../api/types.ts';
import { FindingList } from '../../components/status/finding-list.tsx';
import { Message } from '../../components/text/message.tsx';
import { parseChangeId } from '../../lib/change-id.ts';
import { minute } from '../../lib/duration.ts';
import { formatCount } from '../../lib/format.ts';

type Diff = ResponseOf<'GET /changes/:kind/:name/diff'>;

/** Shows the images and objects that differ once the server has rendered the charts of both revisions. */
export function RenderedDiff({ report, onRequest }: { report: ApiRevisionChanges; onRequest?: boolean }) {
  const input = {
    params: parseChangeId(report.change),
    query: { from: report.from?.revision ?? 0, to: report.to.revision },
  };
  // Rendering a large chart takes longer than other queries may.
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ['GET /changes/:kind/:name/diff', input],
    queryFn: ({ signal }) => callApi('GET /changes/:kind/:name/diff', input, signal),
    ...onDemand,
    gcTime: 10 * minute,
    enabled: !onRequest,
  });
  if (data) return <Objects diff={data} />;
  if (isFetching) return <p className="muted">Rendering the charts, to list the images and objects that change…</p>;
  return (
    <div className="row">
      {error && (
        <p role="alert">
          The charts could not be rendered: <Message text={error.message} />
        </p>
      )}
      <button type="button" onClick={() => refetch()}>
        {error ? 'Try again' : 'Show images and objects'}
      </button>
    </div>
  );
}

function Objects({ diff: { summary, differences, findings } }: { diff: Diff }) {
  const [isOpen, setOpen] = useState(false);
  const hasLines = differences.some(({ objects = [] }) => objects.some(({ diff }) => diff));
  return (
    <div className="stack tight">
      <h3>On the clusters</h3>
      {differences.length === 0 && <p className="muted">No object was found to differ.</p>}
      <dl className="field-changes">
        {summary.map(({ label, lines }) => (
          <div key={label}>
            <dt className="muted">{label}</dt>
            <dd>{lines.join('\n')}</dd>
          </div>
        ))}
      </dl>
      <FindingList findings={findings} />
      {hasLines && (
        <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary>Changed lines</summary>
          {isOpen && differences.map((each) => <ChangedLines key={each.clusters[0]} difference={each} />)}
        </details>
      )}
    </div>
  );
}

function ChangedLines({ difference: { clusters, objects = [] } }: { difference: Diff['differences'][number] }) {
  const others = clusters.length > 1 ? ` and ${formatCount(clusters.length - 1, 'other cluster')}` : '';
  return objects.map(
    ({ kind, namespace, name, diff }) =>
      diff && (
        <figure key={[kind, namespace, name].join()} className="changed-lines">
          <figcaption>
            {kind} {namespace ? `${namespace}/${name}` : name}{' '}
            <span className="muted">
              on {clusters[0]}
              {others}
            </span>
          </figcaption>
          <pre>
            {diff.split(/(?<=\n)/).map((line, index) => {
              const Line = line.startsWith('+') ? 'ins' : line.startsWith('-') ? 'del' : 'span';
              return <Line key={index}>{line}</Line>;
            })}
          </pre>
        </figure>
      ),
  );
}
