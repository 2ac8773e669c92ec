import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { useRead } from '../../api/reads.ts';
import type { Rollout } from '../../api/types.ts';
import { ChangeName } from '../../parts/change-name.tsx';
import { conditionsOf } from '../../parts/conditions.ts';
import { Message } from '../../parts/message.tsx';
import { Empty, Loaded, Section } from '../../parts/page.tsx';
import { frontOf, hasEnded, passesOf, RolloutState, StageWords, withoutEmptyGroups } from '../../parts/stage.tsx';
import { Marked, State } from '../../parts/state.tsx';
import { Bar } from '../../parts/tally.tsx';
import { Ago, Moment } from '../../parts/time.tsx';
import { counted, figure, spelledOut } from '../../words.ts';

const keyOf = ({ change, scope, revision }: Rollout): string => [change, scope, revision].join();

const isAside = ({ aside, state }: Rollout): boolean => aside === true && state === 'Pending';

export function Rollouts() {
  return (
    <Loaded read={useRead('GET /rollouts', { query: { limit: 500 } })}>
      {({ items, total }) => {
        const [open, settled] = [items.filter((each) => !hasEnded(each)), items.filter(hasEnded)];
        const moving = open.filter((each) => !isAside(each)).map(withoutEmptyGroups);
        const aside = open.filter(isAside);
        return (
          <>
            <Section title="Under way" aside={<Link href={addressOf.timetable()}>Timetable</Link>}>
              {moving.length > 0 ? (
                <ul className="card divided">
                  {moving.map((rollout) => (
                    <Moving key={keyOf(rollout)} rollout={rollout} />
                  ))}
                </ul>
              ) : (
                <Empty title="No rollout is under way">
                  {total === 0 && (
                    <>
                      To start one: <code>sluice apply -f DIR</code>
                    </>
                  )}
                </Empty>
              )}
            </Section>
            {aside.length > 0 && (
              <Section title="Not started">
                <ul className="card divided" aria-label="Not started">
                  {aside.map((rollout) => (
                    <Aside key={keyOf(rollout)} rollout={rollout} />
                  ))}
                </ul>
              </Section>
            )}
            {settled.length > 0 && (
              <Section title="Settled">
                <Settled rollouts={settled} />
              </Section>
            )}
            {total > items.length && (
              <p className="muted">{counted(total - items.length, 'more rollout')} not shown.</p>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Name({ rollout: { change, scope, revision, current } }: { rollout: Rollout }) {
  return (
    <Link href={addressOf.change(change, { scope, revision: current ? undefined : revision })}>
      <ChangeName change={change} />
      {scope !== 'all' && <span className="kind"> in {scope}</span>}
    </Link>
  );
}

function Moving({ rollout }: { rollout: Rollout }) {
  const { change, scope, revision, summary, current } = rollout;
  const passes = passesOf(rollout);
  const last = rollout.stages.at(-1);
  const index = passes.findIndex(({ name }) => name === frontOf(rollout)?.pass);
  const { name: pass = '', stages = [] } = passes.at(index) ?? {};
  return (
    <li className="moving">
      <div>
        <h3 className="clipped">
          <Name rollout={rollout} />
        </h3>
        <p className="muted small clipped" title={summary}>
          revision {revision} · {summary}
        </p>
        <p className="small clipped">
          <RolloutState rollout={rollout} />
          {passes.length > 1 && (
            <span className="muted">
              {rollout.reason === 'PassHold' ? ' · then ' : ' · '}
              {spelledOut(pass).toLowerCase()}
            </span>
          )}
          {rollout.reason !== 'PassHold' && last?.forecast && last.end && (
            <span className="muted">
              {' '}
              · ends about <Moment time={last.end} />
            </span>
          )}
        </p>
      </div>
      <ol className="strip">
        {stages.map((stage) => (
          <li key={stage.name}>
            <Link
              href={addressOf.change(change, {
                scope,
                revision: current ? undefined : revision,
                stage: stage.name,
                pass: passes.length > 1 ? pass : undefined,
              })}
            >
              <span className="strip-name">
                <span className="clipped">{stage.name}</span>
                <span className="muted small">
                  {figure(stage.counts.Done ?? 0)}/{figure(stage.count)}
                </span>
              </span>
              <Bar counts={stage.counts} />
              <span className="small clipped">
                <State state={stage.state}>
                  <StageWords stage={stage} />
                </State>
              </span>
            </Link>
          </li>
        ))}
      </ol>
    </li>
  );
}

function Aside({ rollout }: { rollout: Rollout }) {
  const troubles = conditionsOf(rollout).filter(({ severity }) => severity !== 'INFO');
  return (
    <li className="moving">
      <h3 className="clipped">
        <Name rollout={rollout} />
      </h3>
      <div className="small">
        {troubles.map(({ code, severity, message }) => (
          <p key={code}>
            <State state={severity}>{spelledOut(code)}</State> <Message text={message} />
          </p>
        ))}
        <p className="muted">
          <Message text={rollout.message} />
        </p>
      </div>
    </li>
  );
}

function Settled({ rollouts }: { rollouts: readonly Rollout[] }) {
  const endOf = ({ stages, created }: Rollout) =>
    stages.findLast(({ end, forecast }) => end && !forecast)?.end ?? created;
  return (
    <ul className="settled">
      {rollouts.map((rollout) => (
        <li key={keyOf(rollout)} className="card padded">
          <h3>
            <Marked state={rollout.state}>
              <Name rollout={rollout} />
            </Marked>
          </h3>
          <span className="muted small">
            <Ago time={endOf(rollout)} />
          </span>
          <p className="muted small clipped" title={rollout.summary}>
            {rollout.state !== 'Done' && `${spelledOut(rollout.state)}: `}
            revision {rollout.revision} · {rollout.summary}
          </p>
        </li>
      ))}
    </ul>
  );
}
