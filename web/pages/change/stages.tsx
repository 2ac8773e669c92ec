import { Link } from 'wouter';
import { useView } from '../../addresses.ts';
import type { Offer, Rollout, Stage } from '../../api/types.ts';
import { useNow } from '../../clock.ts';
import { Offers } from '../../controls/buttons.tsx';
import { Message } from '../../parts/message.tsx';
import { frontOf, passesOf, StageWords, soakEndOf } from '../../parts/stage.tsx';
import { Marked, State } from '../../parts/state.tsx';
import { Bar, Legend } from '../../parts/tally.tsx';
import { Period, Until } from '../../parts/time.tsx';
import { counted, day, lengthOfTime, spelledOut } from '../../words.ts';

/** The one in the address, or else where the rollout stands. */
export function useChosenStage(rollout: Rollout): Stage | undefined {
  const { view } = useView<'stage' | 'pass'>();
  const front = frontOf(rollout) ?? rollout.stages.at(-1);
  const wanted = { name: view.stage ?? front?.name, pass: view.pass ?? front?.pass };
  return rollout.stages.find(({ name, pass }) => name === wanted.name && pass === wanted.pass) ?? front;
}

export function Stages({ rollout, offers }: { rollout: Rollout; offers: readonly Offer[] }) {
  const { linkTo } = useView<'stage' | 'pass' | 'state' | 'search'>();
  const chosen = useChosenStage(rollout);
  const passes = passesOf(rollout);
  const linkOf = ({ name, pass }: Stage) =>
    linkTo({ stage: name, pass: passes.length > 1 ? pass : undefined, state: undefined, search: undefined });
  const front = frontOf(rollout);
  return (
    <div className="stack close">
      {passes.length > 1 && (
        <nav className="choices" aria-label="Passes">
          {passes.map(({ name, stages }, index) => {
            const stage = stages.find(({ state }) => state !== 'Done') ?? stages.at(-1);
            return (
              stage && (
                <Link key={name} href={linkOf(stage)} aria-current={name === chosen?.pass}>
                  <Marked state={stage.state}>
                    {index + 1}. {spelledOut(name)}
                  </Marked>
                </Link>
              )
            );
          })}
        </nav>
      )}
      <ol className="stages" aria-label="Stages">
        {rollout.stages
          .filter(({ pass }) => pass === chosen?.pass)
          .map((stage) => (
            <li key={stage.name} className="stage card" aria-label={stage.name} data-chosen={stage === chosen}>
              <header className="row apart">
                <h2>
                  <Link href={linkOf(stage)} aria-current={stage === chosen} replace>
                    {stage.name}
                  </Link>
                </h2>
                <State state={stage.state}>
                  <StageWords stage={stage} />
                </State>
              </header>
              <Bar counts={stage.counts} />
              {stage.count > 0 ? <Legend counts={stage.counts} /> : <span className="muted small">No cluster</span>}
              <Terms stage={stage} />
              <Wait stage={stage} />
              <footer className="row apart">
                <span className="muted small">
                  <Period {...stage} />
                </span>
                <Offers
                  isQuiet={stage.state !== 'AwaitingApproval'}
                  offers={offers.filter(
                    (offer) => offer.stage === stage.name && (offer.control === 'approve' || stage === front),
                  )}
                />
              </footer>
            </li>
          ))}
      </ol>
    </div>
  );
}

function Wait({ stage }: { stage: Stage }) {
  const { reason, message, until } = stage;
  // The rest of the card says these.
  if (!message || reason === 'Soaking' || reason === 'ClustersPending') return null;
  return (
    <p className="small">
      <Message text={message} />
      <Until time={until} />
    </p>
  );
}

/** What the stage asks before it passes, and how far each has come. */
function Terms({ stage }: { stage: Stage }) {
  const { approval, soak, gates, gating } = stage;
  const length = [soak.businessDays && counted(soak.businessDays, 'business day'), soak.ms && lengthOfTime(soak.ms)];
  return (
    <dl className="terms small">
      {approval && (
        <>
          <dt>Approval</dt>
          <dd>{approval}</dd>
        </>
      )}
      {length.some(Boolean) && (
        <>
          <dt>Soak</dt>
          <dd className="soak">
            {length.filter(Boolean).join(' and ')}
            <SoakProgress stage={stage} />
          </dd>
        </>
      )}
      {gates.length > 0 && (
        <>
          <dt>Gates</dt>
          <dd>
            {gates.join(', ')}
            {stage.start && stage.state !== 'Pending' && stage.state !== 'Done' && <Legend counts={gating} />}
          </dd>
        </>
      )}
    </dl>
  );
}

function SoakProgress({ stage }: { stage: Stage }) {
  const now = useNow();
  const { progress, ms, businessDays } = stage.soak;
  if (!progress || stage.state === 'Done') return null;
  const until = soakEndOf(stage);
  const sinceObserved = until && progress.observedAt ? now - Date.parse(progress.observedAt) : 0;
  const elapsed = progress.elapsedMs + sinceObserved;
  const length = until ? elapsed + Date.parse(until) - now : businessDays * day + ms;
  return <progress aria-label="Soaked" value={elapsed} max={length} />;
}
