import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ApiRollout } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { StateBar } from '../../components/status/state-counts.tsx';
import { StateLabel, WithStateIcon } from '../../components/status/state-label.tsx';
import { ChangeName } from '../../components/text/change-name.tsx';
import { CommitLine } from '../../components/text/commit.tsx';
import { Message } from '../../components/text/message.tsx';
import { RevisionSummary } from '../../components/text/revision-summary.tsx';
import { TimeAgo, Timestamp } from '../../components/text/time.tsx';
import { conditionsOf } from '../../features/rollouts/conditions.ts';
import { currentStageOf, hasEnded, phasesOf, withoutEmptyStages } from '../../features/rollouts/progress.ts';
import { RolloutStateLabel, rolloutStateOf, StageStateText } from '../../features/rollouts/state-labels.tsx';
import { formatCount, formatNumber, humanize } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';

const keyOf = ({ change, scope, revision }: ApiRollout): string => [change, scope, revision].join();

const isNotStarted = ({ aside, state }: ApiRollout): boolean => aside === true && state === 'Pending';

export function RolloutSections() {
  return (
    <QueryResult query={useApiQuery('GET /rollouts', { query: { limit: 500 } })}>
      {({ items, total }) => {
        const [open, settled] = [items.filter((each) => !hasEnded(each)), items.filter(hasEnded)];
        const underWay = open.filter((each) => !isNotStarted(each)).map(withoutEmptyStages);
        const notStarted = open.filter(isNotStarted);
        return (
          <>
            <Section title="Under way" extra={<Link href={urlFor.timetable()}>Timetable</Link>}>
              {underWay.length > 0 ? (
                <ul className="card divided">
                  {underWay.map((rollout) => (
                    <UnderWayRow key={keyOf(rollout)} rollout={rollout} />
                  ))}
                </ul>
              ) : (
                <EmptyState title="No rollout is under way">
                  {total === 0 && (
                    <>
                      To start a rollout, apply your files with <code>sluice apply</code>.
                    </>
                  )}
                </EmptyState>
              )}
            </Section>
            {notStarted.length > 0 && (
              <Section title="Not started">
                <ul className="card divided" aria-label="Not started">
                  {notStarted.map((rollout) => (
                    <NotStartedRow key={keyOf(rollout)} rollout={rollout} />
                  ))}
                </ul>
              </Section>
            )}
            {settled.length > 0 && (
              <Section title="Finished">
                <SettledList rollouts={settled} />
              </Section>
            )}
            {total > items.length && (
              <p className="muted">{formatCount(total - items.length, 'more rollout')} not shown.</p>
            )}
          </>
        );
      }}
    </QueryResult>
  );
}

function RolloutLink({ rollout: { change, scope, revision, current } }: { rollout: ApiRollout }) {
  return (
    <Link href={urlFor.change(change, { scope, revision: current ? undefined : revision })}>
      <ChangeName change={change} />
      {scope !== 'all' && <span className="qualifier"> in {scope}</span>}
    </Link>
  );
}

function UnderWayRow({ rollout }: { rollout: ApiRollout }) {
  const { change, scope, revision, current } = rollout;
  const phases = phasesOf(rollout);
  const last = rollout.stages.at(-1);
  const index = phases.findIndex(({ name }) => name === currentStageOf(rollout)?.pass);
  const { name: pass = '', stages = [] } = phases.at(index) ?? {};
  return (
    <li className="rollout-row">
      <div>
        <h3>
          <RolloutLink rollout={rollout} />
        </h3>
        <p className="muted small">
          revision {revision} · <RevisionSummary {...rollout} />
        </p>
        <CommitLine commit={rollout.commit} />
        <p className="small">
          <RolloutStateLabel rollout={rollout} />
          {phases.length > 1 && (
            <span className="muted">
              {rollout.reason === 'PassHold' ? ' · then ' : ' · '}
              {humanize(pass).toLowerCase()}
            </span>
          )}
          {rollout.reason !== 'PassHold' && last?.forecast && last.end && (
            <span className="muted">
              {' '}
              · ends about <Timestamp time={last.end} />
            </span>
          )}
        </p>
      </div>
      <ol className="stage-strip">
        {stages.map((stage) => (
          <li key={stage.name}>
            <Link
              href={urlFor.change(change, {
                scope,
                revision: current ? undefined : revision,
                stage: stage.name,
                pass: phases.length > 1 ? pass : undefined,
              })}
            >
              <span className="stage-strip-name">
                <span>{stage.name}</span>
                <span className="muted small">
                  {formatNumber(stage.counts.Done ?? 0)}/{formatNumber(stage.count)}
                </span>
              </span>
              <StateBar counts={stage.counts} />
              <span className="small">
                <StateLabel state={stage.state}>
                  <StageStateText stage={stage} />
                </StateLabel>
              </span>
            </Link>
          </li>
        ))}
      </ol>
    </li>
  );
}

function NotStartedRow({ rollout }: { rollout: ApiRollout }) {
  const problems = conditionsOf(rollout).filter(({ severity }) => severity !== 'INFO');
  return (
    <li className="rollout-row">
      <h3>
        <RolloutLink rollout={rollout} />
      </h3>
      <div className="small">
        {problems.map(({ code, severity, message }) => (
          <p key={code}>
            <StateLabel state={severity}>{humanize(code)}</StateLabel> <Message text={message} />
          </p>
        ))}
        <p className="muted">
          <Message text={rollout.message} />
        </p>
      </div>
    </li>
  );
}

function SettledList({ rollouts }: { rollouts: readonly ApiRollout[] }) {
  return (
    <ul className="settled-list">
      {rollouts.map((rollout) => (
        <li key={keyOf(rollout)} className="card padded">
          <h3>
            <WithStateIcon state={rolloutStateOf(rollout).icon}>
              <RolloutLink rollout={rollout} />
            </WithStateIcon>
          </h3>
          <span className="muted small">
            {!rollout.ending?.time && 'opened '}
            <TimeAgo time={rollout.ending?.time ?? rollout.created} />
          </span>
          <p className="muted small">
            {rolloutStateOf(rollout).icon !== 'Done' && `${rolloutStateOf(rollout).text}: `}
            revision {rollout.revision} · <RevisionSummary {...rollout} />
          </p>
        </li>
      ))}
    </ul>
  );
}
