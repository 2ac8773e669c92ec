import type { Rollout, Stage } from '../api/types.ts';
import { figure, spelledOut } from '../words.ts';
import { State } from './state.tsx';
import { Countdown } from './time.tsx';

export const hasEnded = ({ state }: Rollout): boolean =>
  ['Done', 'Cancelled', 'RolledBack', 'Superseded'].includes(state);

/** Where the rollout stands: the first stage that it has not passed. */
export const frontOf = ({ stages }: Rollout): Stage | undefined => stages.find(({ state }) => state !== 'Done');

export function passesOf({ stages }: Rollout): { name: string; stages: Stage[] }[] {
  const names = [...new Set(stages.map(({ pass }) => pass))];
  return names.map((name) => ({ name, stages: stages.filter(({ pass }) => pass === name) }));
}

/**
 * Without the groups that a rollout with passes goes through although no cluster is in them. What one of those waits
 * for is what the next stage that is shown waits for.
 */
export function withoutEmptyGroups(rollout: Rollout): Rollout {
  const isShown = ({ count, state }: Stage) => count > 0 || state === 'Blocked' || state === 'AwaitingApproval';
  const stages = rollout.stages.filter(isShown);
  const front = frontOf(rollout);
  if (passesOf(rollout).length < 2 || stages.length === 0) return rollout;
  if (!front || isShown(front)) return { ...rollout, stages };
  const { reason, message, until } = front;
  const next = frontOf({ ...rollout, stages });
  return { ...rollout, stages: stages.map((each) => (each === next ? { ...each, reason, message, until } : each)) };
}

/** Undefined while the soak stands still. */
export const soakEndOf = ({ reason, until }: Stage): string | undefined => (reason === 'Soaking' ? until : undefined);

const SoakLeft = ({ until }: { until: string }) => (
  <span>
    Soaking, <Countdown until={until} /> left
  </span>
);

/** A rollout's state. While it soaks between two passes, that says more. */
export function RolloutState({ rollout }: { rollout: Rollout }) {
  const { state, reason, until } = rollout;
  if (reason !== 'PassHold' || !until) return <State state={state} />;
  return (
    <State state="Soaking">
      <SoakLeft until={until} />
    </State>
  );
}

/** A stage's state in a few words. */
export function StageWords({ stage }: { stage: Stage }) {
  const until = soakEndOf(stage);
  if (stage.state === 'Progressing' && stage.counts.Stalled)
    return `Progressing, ${figure(stage.counts.Stalled)} stalled`;
  if (!until) return stage.state === 'Soaking' ? 'Soak on hold' : spelledOut(stage.state);
  return <SoakLeft until={until} />;
}
