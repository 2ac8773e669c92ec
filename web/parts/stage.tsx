import type { Rollout, Stage } from '../api/types.ts';
import { spelledOut } from '../words.ts';
import { Countdown } from './time.tsx';

export const hasEnded = ({ state }: Rollout): boolean =>
  ['Done', 'Cancelled', 'RolledBack', 'Superseded'].includes(state);

/** Where the rollout stands: the first stage that it has not passed. */
export const frontOf = ({ stages }: Rollout): Stage | undefined => stages.find(({ state }) => state !== 'Done');

export function passesOf({ stages }: Rollout): { name: string; stages: Stage[] }[] {
  const names = [...new Set(stages.map(({ pass }) => pass))];
  return names.map((name) => ({ name, stages: stages.filter(({ pass }) => pass === name) }));
}

/** Undefined while the soak stands still. */
export const soakEndOf = ({ reason, until }: Stage): string | undefined => (reason === 'Soaking' ? until : undefined);

/** A stage's state in a few words. */
export function StageWords({ stage }: { stage: Stage }) {
  const until = soakEndOf(stage);
  if (!until) return stage.state === 'Soaking' ? 'Soak on hold' : spelledOut(stage.state);
  return (
    <span>
      Soaking, <Countdown until={until} /> left
    </span>
  );
}
