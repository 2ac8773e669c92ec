import type { Change, ChangeStatus } from '../model/change.ts';
import { because, type Condition, type Reason, reasonOf } from '../model/reason.ts';
import { toTimestamp } from '../model/resource.ts';
import type { Rollout, RolloutState } from '../model/rollout.ts';
import { stateOf } from './ledger.ts';
import type { Track } from './track.ts';

/** With several scopes, a change shows the state that comes first here. */
const mostTelling: readonly RolloutState[] = [
  'Halted',
  'RollingBack',
  'RolledBack',
  'Paused',
  'Progressing',
  'Pending',
  'Cancelled',
  'Superseded',
  'Done',
];

const stalledStates: readonly RolloutState[] = ['Halted', 'RolledBack', 'Cancelled'];

function headline(tracks: readonly Track[]): Rollout | undefined {
  const rank = (rollout: Rollout): number => mostTelling.indexOf(stateOf(rollout));
  return tracks.flatMap(({ ledger }) => ledger.newest ?? []).sort((a, b) => rank(a) - rank(b))[0];
}

/** Ready, Reconciling and Stalled, as Flux and other readers of Kubernetes status expect them. */
function conditionsOf(
  change: Change,
  phase: 'Ready' | 'Reconciling' | 'Stalled',
  why: Reason,
  now: number,
): Condition[] {
  return ['Ready', 'Reconciling', 'Stalled'].map((type) => {
    const status = type === phase ? 'True' : 'False';
    const before = change.status?.conditions.find((each) => each.type === type && each.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? toTimestamp(now);
    const observedGeneration = change.metadata.generation;
    return { type, status, reason: why.reason, message: why.message, observedGeneration, lastTransitionTime };
  });
}

/** A change's status: a digest of its rollouts for people and tools. `obstacle` keeps its spec from becoming one. */
export function summarize(change: Change, tracks: readonly Track[], now: number, obstacle?: Reason): ChangeStatus {
  const rollout = headline(tracks);
  const state = rollout ? stateOf(rollout) : 'Pending';
  const { reason = state, message = `Revision ${rollout?.spec.revision ?? 1} is ${state.toLowerCase()}.` } =
    rollout?.status ?? {};
  const why = obstacle ?? { ...because(reason, message), until: rollout?.status?.until };
  const isStalled = obstacle !== undefined || stalledStates.includes(state);
  const phase = isStalled ? 'Stalled' : state === 'Done' ? 'Ready' : 'Reconciling';
  return {
    observedGeneration: change.metadata.generation,
    revision: rollout?.spec.revision,
    state,
    ...reasonOf(why),
    stages: tracks.flatMap(({ scope, ledger }) =>
      scope.stages.map((stage) => ({
        scope: scope.name,
        name: stage.name,
        passed: ledger.passed(stage)?.revision,
        candidate: ledger.candidate(stage)?.revision,
      })),
    ),
    conditions: conditionsOf(change, phase, why, now),
  };
}
