import { useApiQuery } from '../../api/queries.ts';
import type { ApiRevisionChanges } from '../../api/types.ts';
import { QueryResult } from '../../components/page/query-states.tsx';
import { CommitLine } from '../../components/text/commit.tsx';
import { parseChangeId } from '../../lib/change-id.ts';
import { formatCount } from '../../lib/format.ts';
import { RenderedDiff } from './rendered-diff.tsx';
import './revision-changes.css';

export interface RevisionQuery {
  change: string;
  revision: number;
  scope?: string;
  /** The revision is compared with the one that this stage has. The default is the last stage. */
  stage?: string;
  from?: number;
}

export const useRevisionChanges = ({ change, revision, ...query }: RevisionQuery) =>
  useApiQuery('GET /changes/:kind/:name/revisions/:revision', {
    params: { ...parseChangeId(change), revision },
    query,
  });

/** Shows what a revision changes. Rendering charts is costly, so with `rendersOnRequest` that waits for a click. */
export function RevisionChanges({ rendersOnRequest, ...query }: RevisionQuery & { rendersOnRequest?: boolean }) {
  return (
    <QueryResult query={useRevisionChanges(query)}>
      {(report) => (
        <div className="revision-changes card divided">
          <Comparison report={report} />
          {report.parts.map((part) => (
            <Part key={part.part} part={part} />
          ))}
          {report.omitted && <p className="muted">{formatCount(report.omitted, 'more object')} not shown.</p>}
          {report.hasCharts && <RenderedDiff report={report} onRequest={rendersOnRequest} />}
        </div>
      )}
    </QueryResult>
  );
}

function Comparison({ report: { from, to, parts, inputs } }: { report: ApiRevisionChanges }) {
  return (
    <div>
      <p>
        {from ? (
          <>
            From revision {from.revision} <span className="muted">({from.summary})</span> to revision {to.revision}
          </>
        ) : (
          `Revision ${to.revision}, with no earlier one to replace`
        )}{' '}
        <span className="muted">({to.summary})</span>
      </p>
      <CommitLine commit={to.commit} />
      {inputs.length > 0 && <p>It delivers a new value of {inputs.join(', ')}.</p>}
      {parts.length + inputs.length === 0 && <p className="muted">Both deliver the same.</p>}
    </div>
  );
}

function Part({ part: { part, action, fields, omitted } }: { part: ApiRevisionChanges['parts'][number] }) {
  return (
    <div>
      <h3>
        {part} {action !== 'Changed' && part !== 'Spec' && <span className="tag">{action.toLowerCase()}</span>}
      </h3>
      <dl className="field-changes">
        {fields.map(({ path, from, to }) => (
          <div key={path}>
            <dt>
              <code>{path}</code>
            </dt>
            <dd>
              {from !== undefined && (
                <del>
                  <span className="visually-hidden">was </span>
                  {from || '""'}
                </del>
              )}{' '}
              {to === undefined ? (
                <span className="muted">removed</span>
              ) : (
                <ins>
                  <span className="visually-hidden">becomes </span>
                  {to || '""'}
                </ins>
              )}
            </dd>
          </div>
        ))}
      </dl>
      {omitted && <p className="muted small">and {formatCount(omitted, 'more field')}</p>}
    </div>
  );
}
