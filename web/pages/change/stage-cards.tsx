import { Link } from 'wouter';
import type { ApiControl, ApiRollout, ApiStage } from '../../api/types.ts';
import { StateBar, StateLegend } from '../../components/status/state-counts.tsx';
import { StateLabel, WithStateIcon } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { StartOrEnd, Timestamp, Until } from '../../components/text/time.tsx';
import { ControlButtons } from '../../features/controls/control-buttons.tsx';
import { currentStageOf, hasEnded, phasesOf, soakEndOf } from '../../features/rollouts/progress.ts';
import { StageStateText } from '../../features/rollouts/state-labels.tsx';
import { day, formatDuration } from '../../lib/duration.ts';
import { formatCount, humanize } from '../../lib/format.ts';
import { useNow } from '../../lib/server-clock.ts';
import { useUrlParams } from '../../lib/urls.ts';

/** Returns the stage that the URL names, or else the rollout's current stage. */
export function useSelectedStage(rollout: ApiRollout): ApiStage | undefined {
  const { params } = useUrlParams<'stage' | 'pass'>();
  const current = currentStageOf(rollout) ?? rollout.stages.at(-1);
  const wanted = { name: params.stage ?? current?.name, pass: params.pass ?? current?.pass };
  return rollout.stages.find(({ name, pass }) => name === wanted.name && pass === wanted.pass) ?? current;
}

export function StageCards({ rollout, controls }: { rollout: ApiRollout; controls: readonly ApiControl[] }) {
  const { linkTo } = useUrlParams<'stage' | 'pass' | 'state' | 'search'>();
  const selected = useSelectedStage(rollout);
  const phases = phasesOf(rollout);
  const linkOf = ({ name, pass }: ApiStage) =>
    linkTo({ stage: name, pass: phases.length > 1 ? pass : undefined, state: undefined, search: undefined });
  const current = currentStageOf(rollout);
  return (
    <div className="stack tight">
      {phases.length > 1 && (
        <nav className="segmented-control" aria-label="Phases">
          {phases.map(({ name, stages }, index) => {
            const stage = stages.find(({ state }) => state !== 'Done') ?? stages.at(-1);
            return (
              stage && (
                <Link key={name} href={linkOf(stage)} aria-current={name === selected?.pass}>
                  <WithStateIcon state={stage.state}>
                    {index + 1}. {humanize(name)}
                  </WithStateIcon>
                </Link>
              )
            );
          })}
        </nav>
      )}
      <ol className="stage-cards" aria-label="Stages">
        {rollout.stages
          .filter(({ pass }) => pass === selected?.pass)
          .map((stage) => (
            <li key={stage.name} className="stage-card card" aria-label={stage.name} data-selected={stage === selected}>
              <header className="row space-between">
                <h2>
                  <Link href={linkOf(stage)} aria-current={stage === selected} replace>
                    {stage.name}
                  </Link>
                </h2>
                <StateLabel state={stage.state}>
                  <StageStateText stage={stage} />
                </StateLabel>
              </header>
              <StateBar counts={stage.counts} />
              {stage.count > 0 ? (
                <StateLegend counts={stage.counts} />
              ) : (
                <span className="muted small">{whyNoCounts(rollout, stage)}</span>
              )}
              <StageRequirements stage={stage} />
              <HoldMessage stage={stage} />
              <footer className="row space-between">
                <span className="muted small">
                  <StageTime rollout={rollout} stage={stage} />
                </span>
                <ControlButtons
                  noPrimary={stage.state !== 'AwaitingApproval'}
                  controls={controls.filter(
                    (available) =>
                      available.stage === stage.name && (available.control === 'approve' || stage === current),
                  )}
                />
              </footer>
            </li>
          ))}
      </ol>
    </div>
  );
}

/** A stage that its rollout has left unfinished, or has taken back, has only a start to show. */
function StageTime({ rollout, stage }: { rollout: ApiRollout; stage: ApiStage }) {
  if (!hasEnded(rollout) || (stage.end && stage.state !== 'RolledBack')) return <StartOrEnd {...stage} />;
  return (
    stage.start && (
      <span>
        started <Timestamp time={stage.start} />
      </span>
    )
  );
}

function whyNoCounts({ earlier }: ApiRollout, { unaffected }: ApiStage): string {
  if (earlier === 'NotRecorded') return 'Clusters not recorded';
  if (unaffected) return `${formatCount(unaffected, 'cluster')}, not affected`;
  return earlier ? 'No cluster affected' : 'No cluster';
}

function HoldMessage({ stage }: { stage: ApiStage }) {
  const { reason, message, until } = stage;
  // The rest of the card already shows a soak and pending clusters.
  if (!message || reason === 'Soaking' || reason === 'ClustersPending') return null;
  return (
    <p className="small">
      <Message text={message} />
      <Until time={until} />
    </p>
  );
}

/** Lists the approval, soak and gates that the stage requires, with the progress of each. */
function StageRequirements({ stage }: { stage: ApiStage }) {
  const { approval, soak, gates, gating } = stage;
  const length = [
    soak.businessDays && formatCount(soak.businessDays, 'business day'),
    soak.ms && formatDuration(soak.ms),
  ];
  return (
    <dl className="stage-requirements small">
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
            {stage.start && ['Progressing', 'Soaking', 'Blocked', 'Halted', 'Paused'].includes(stage.state) && (
              <StateLegend counts={gating} />
            )}
          </dd>
        </>
      )}
    </dl>
  );
}

function SoakProgress({ stage }: { stage: ApiStage }) {
  const now = useNow();
  const { progress, ms, businessDays } = stage.soak;
  if (!progress || (stage.end && !stage.forecast)) return null;
  const until = soakEndOf(stage);
  const sinceObserved = until && progress.observedAt ? now - Date.parse(progress.observedAt) : 0;
  const elapsed = progress.elapsedMs + sinceObserved;
  const length = until ? elapsed + Date.parse(until) - now : businessDays * day + ms;
  return <progress aria-label="Soak progress" value={elapsed} max={length} />;
}
