// Works out which statuses the commits of a Source should have. This file does no I/O.
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import { namedScope, type Rollout } from '../../model/resources/rollout.ts';
import type { Source } from '../../model/resources/source.ts';
import type { CommitStatus } from '../../sources/git/commit-status.ts';

/** There are few of these, since GitHub takes at most 1,000 statuses for one commit and context. */
const outcomes = {
  Waiting: { state: 'pending', description: 'Waiting to start' },
  AwaitingApproval: { state: 'pending', description: 'Waiting for approval' },
  Progressing: { state: 'pending', description: 'Rolling out' },
  Blocked: { state: 'pending', description: 'Blocked; sluice status shows the cause' },
  Passed: { state: 'success', description: 'Passed' },
  Halted: { state: 'failure', description: 'Halted; sluice status shows the cause' },
  RolledBack: { state: 'failure', description: 'Rolled back' },
  Superseded: { state: 'cancelled', description: 'Superseded by a newer revision' },
  Stopped: { state: 'cancelled', description: 'The rollout was stopped before this stage passed' },
  Applied: { state: 'success', description: 'Applied' },
  Refused: { state: 'failure', description: 'Not applied' },
} as const satisfies Record<string, Pick<CommitStatus, 'state' | 'description'>>;
type Outcome = keyof typeof outcomes;

/**
 * A status, and how the Source remembers that it was sent: as `entry` in the list under `group`. A group is a commit
 * and the start of a context, and an entry is the rest of the context and an outcome.
 */
export interface WantedStatus extends CommitStatus {
  readonly group: string;
  readonly entry: string;
}

function wantedStatus(group: string, name: string, outcome: Outcome): WantedStatus {
  const [commit = '', prefix] = group.split(' ');
  return { group, entry: `${name} ${outcome}`, commit, context: `sluice/${prefix}/${name}`, ...outcomes[outcome] };
}

function outcomeOf(rollout: Rollout, stage: string, lastPhase: string | undefined): Outcome {
  const records = rollout.status?.stages.filter(({ name }) => name === stage) ?? [];
  const state = stateOf(rollout);
  const hasBegun = records.some(({ start }) => start);
  if (rollout.status?.halt?.stage === stage) return 'Halted';
  if (rollout.spec.rollback || state === 'RollingBack' || state === 'RolledBack')
    return hasBegun ? 'RolledBack' : 'Stopped';
  if (records.some((each) => each.pass === lastPhase && each.state === 'Done')) return 'Passed';
  if (state === 'Superseded') return 'Superseded';
  if (state === 'Cancelled') return 'Stopped';
  const held = (['AwaitingApproval', 'Blocked'] as const).find((hold) => records.some((each) => each.state === hold));
  return held ?? (hasBegun ? 'Progressing' : 'Waiting');
}

/** Returns the statuses of a change's stages, by group. Of several revisions from one commit, the newest counts. */
function statusesOfChange(view: ChangeView, source: string): [string, WantedStatus[]][] {
  const rollouts = [...view.rollouts.values()].sort((a, b) => a.spec.revision - b.spec.revision);
  return rollouts.flatMap((rollout) => {
    const { commit, change, scope: name } = rollout.spec;
    const scope = view.scopeStatesWithoutClusters().find((each) => each.scope.name === name)?.scope;
    if (commit?.source !== source || !scope || rollout.status?.aside) return [];
    const group = `${commit.id} ${namedScope(name) ? `${change}/${name}` : change}`;
    const lastPhase = scope.phases.at(-1)?.name;
    return [
      [group, scope.stages.map((stage) => wantedStatus(group, stage.name, outcomeOf(rollout, stage.name, lastPhase)))],
    ];
  });
}

/** Returns a last status for each pending one whose stage or Rollout no longer exists. */
function closingStatuses(cache: Cache, { status }: Source, wanted: readonly WantedStatus[]): WantedStatus[] {
  const live = new Set(wanted.map(({ commit, context }) => `${commit} ${context}`));
  const changes = new Set(
    cache.views().flatMap(({ id, change }) => (change && !change.metadata.deletionTimestamp ? id : [])),
  );
  return Object.entries(status?.commitStatuses?.sent ?? {}).flatMap(([group, entries]) =>
    entries.flatMap((entry) => {
      const [name = '', last] = entry.split(' ') as [string, Outcome];
      const [kind, change] = group.split(' ')[1]?.split('/') ?? [];
      // The Rollouts of a deleted change go once its withdrawal has passed every stage.
      const closing = wantedStatus(group, name, changes.has(`${kind}/${change}`) ? 'Stopped' : 'Passed');
      return outcomes[last].state === 'pending' && !live.has(`${closing.commit} ${closing.context}`) ? closing : [];
    }),
  );
}

function statusesOfSource({ metadata: { name }, status = {} }: Source): WantedStatus[] {
  const { applied, refused, message = '' } = status;
  const [cause = ''] = message.slice(message.indexOf(': ') + 2).split('\n');
  return [
    ...(applied && applied.id !== refused?.id ? [wantedStatus(`${applied.id} source`, name, 'Applied')] : []),
    ...(refused ? [{ ...wantedStatus(`${refused.id} source`, name, 'Refused'), description: cause }] : []),
  ];
}

/** The status of the Source itself comes last, so that a commit is not green before its stages are pending. */
export function wantedStatuses(cache: Cache, source: Source): WantedStatus[] {
  const ofStages = [
    ...new Map(cache.views().flatMap((view) => statusesOfChange(view, source.metadata.name))).values(),
  ].flat();
  return [...ofStages, ...closingStatuses(cache, source, ofStages), ...statusesOfSource(source)];
}
