import type { ApiRollout, ApiStage } from '../../api/types.ts';
import { StateLabel } from '../../components/status/state-label.tsx';
import { Countdown } from '../../components/text/time.tsx';
import { formatCount, formatNumber, humanize } from '../../lib/format.ts';
import { soakEndOf } from './progress.ts';

const SoakCountdown = ({ until }: { until: string }) => (
  <span>
    Soaking, <Countdown until={until} /> left
  </span>
);

/** Returns the state whose icon a rollout gets, with its words. A rollout that is Done only in part gets no tick. */
export function rolloutStateOf({ state, paused, missingOn, unhealthyOn }: ApiRollout): { icon: string; text: string } {
  if (state === 'RollingBack' && paused) return { icon: 'Paused', text: 'Rollback held by the pause' };
  const exceptions = [
    missingOn && `missing on ${formatCount(missingOn, 'cluster')}`,
    unhealthyOn && `unhealthy on ${formatCount(unhealthyOn, 'cluster')}`,
  ].filter(Boolean);
  if (exceptions.length === 0) return { icon: state, text: humanize(state) };
  return { icon: unhealthyOn ? 'Unhealthy' : 'Incomplete', text: `Done, but ${exceptions.join(' and ')}` };
}

/** Renders a rollout's state, and beside it a pause or an expedite that the state does not tell of. */
export function RolloutStateLabel({ rollout }: { rollout: ApiRollout }) {
  const { state, paused, expedited } = rollout;
  return (
    <>
      <OwnStateLabel rollout={rollout} />
      {paused && state !== 'Paused' && state !== 'RollingBack' && (
        <>
          {' '}
          <StateLabel state="Paused" />
        </>
      )}
      {expedited && (
        <span title={expedited}>
          {' '}
          <StateLabel state="Expedited" />
        </span>
      )}
    </>
  );
}

/** Renders the state alone, or a countdown while the rollout soaks between two phases. */
function OwnStateLabel({ rollout }: { rollout: ApiRollout }) {
  const { reason, until } = rollout;
  const { icon, text } = rolloutStateOf(rollout);
  if (reason !== 'PassHold' || !until) return <StateLabel state={icon}>{text}</StateLabel>;
  return (
    <StateLabel state="Soaking">
      <SoakCountdown until={until} />
    </StateLabel>
  );
}

/** Renders a stage's state in a few words. */
export function StageStateText({ stage }: { stage: ApiStage }) {
  const until = soakEndOf(stage);
  if (stage.state === 'Progressing' && stage.counts.Stalled)
    return `Progressing, ${formatNumber(stage.counts.Stalled)} stalled`;
  if (!until) return stage.state === 'Soaking' ? 'Soak waiting' : humanize(stage.state);
  return <SoakCountdown until={until} />;
}
