import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ApiRollout } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { QueryResult } from '../../components/page/query-states.tsx';
import { StateIcon } from '../../components/status/state-label.tsx';
import { CommitLine } from '../../components/text/commit.tsx';
import { TimeAgo } from '../../components/text/time.tsx';
import { humanize } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';

export function RevisionList({ rollout: { change, scope, revision: shown } }: { rollout: ApiRollout }) {
  return (
    <Section title="Revisions">
      <QueryResult query={useApiQuery('GET /history', { query: { change, limit: 1 } })}>
        {({ revisions }) => (
          <ol className="event-list revision-list card scrollable">
            {revisions
              .filter((each) => each.scope === scope)
              .reverse()
              .map(({ revision, state, summary, created, commit }) => (
                <li key={revision}>
                  <Link
                    className="with-icon"
                    href={urlFor.change(change, { scope, revision })}
                    aria-current={revision === shown}
                  >
                    <StateIcon state={state} />
                    Revision {revision}
                  </Link>
                  <TimeAgo time={created} />
                  <p className="truncate" title={summary}>
                    {humanize(state)} · {summary}
                  </p>
                  <CommitLine commit={commit} />
                </li>
              ))}
          </ol>
        )}
      </QueryResult>
    </Section>
  );
}
