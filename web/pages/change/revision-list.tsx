import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ApiRollout } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { QueryResult } from '../../components/page/query-states.tsx';
import { StateIcon } from '../../components/status/state-label.tsx';
import { CommitLine } from '../../components/text/commit.tsx';
import { RevisionSummary } from '../../components/text/revision-summary.tsx';
import { TimeAgo } from '../../components/text/time.tsx';
import { rolloutStateOf } from '../../features/rollouts/state-labels.tsx';
import { humanize } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';

export function RevisionList({ rollout }: { rollout: ApiRollout }) {
  const { change, scope, revision: shown } = rollout;
  const live = useApiQuery('GET /rollouts', { query: { change, limit: 500 } }).data?.items ?? [];
  // The history has only the stored state, which knows neither today's clusters nor a control that was just sent.
  const stateOf = (revision: number, state: string) => {
    const found = live.find((each) => each.scope === scope && each.revision === revision);
    return found ? rolloutStateOf(found) : { icon: state, text: humanize(state) };
  };
  return (
    <Section title="Revisions">
      <QueryResult query={useApiQuery('GET /history', { query: { change, limit: 1 } })}>
        {({ revisions }) => (
          <ol className="event-list revision-list card scrollable">
            {revisions
              .filter((each) => each.scope === scope)
              .reverse()
              .map(({ revision, state, summary, changed, created, commit, ending }) => (
                <li key={revision}>
                  <Link
                    className="with-icon"
                    href={urlFor.change(change, { scope, revision })}
                    aria-current={revision === shown}
                  >
                    <StateIcon state={stateOf(revision, state).icon} />
                    Revision {revision}
                  </Link>
                  <TimeAgo time={created} />
                  <p>
                    {stateOf(revision, state).text}
                    {state !== 'Done' && ending?.failed && ' after it failed'} ·{' '}
                    <RevisionSummary summary={summary} changed={changed} />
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
