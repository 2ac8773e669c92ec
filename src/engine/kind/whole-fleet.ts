import { selects } from '../../model/expressions/selector.ts';
import { type ChangeSpec, timeoutOf } from '../../model/resources/change.ts';
import { type SequenceSpec, type StageSpec, soakOf } from '../../model/resources/sequence.ts';
import { parseDuration, splitBusinessDuration } from '../../model/values/duration.ts';
import type { LayoutContext, Scope, Stage } from './scope.ts';

function stageOf(spec: StageSpec, sequence: SequenceSpec, { gates = [] }: ChangeSpec, permitted: boolean): Stage {
  return {
    name: spec.name,
    includes: (cluster) => selects(spec.selector ?? {}, cluster),
    soak: splitBusinessDuration(soakOf(spec, sequence)),
    maxConcurrency: spec.maxConcurrency ?? '100%',
    maxFailures: spec.maxFailures ?? 0,
    approval: spec.approval ?? false,
    allowEmpty: spec.allowEmpty ?? false,
    skipUnavailableAfterMs: spec.skipUnavailableAfter ? parseDuration(spec.skipUnavailableAfter) : undefined,
    gates: [...(spec.gates ?? []), ...gates],
    permitted,
  };
}

/** Returns the usual scope, which takes every cluster once along the sequence. Kinds that need more start from it. */
export function wholeFleet(change: ChangeSpec, { sequence }: LayoutContext): Scope {
  const { promoteThrough } = change;
  // If `promoteThrough` names a stage that the sequence lacks, no stage may open.
  const limit = promoteThrough ? sequence.stages.findIndex(({ name }) => name === promoteThrough) : Infinity;
  return {
    name: 'all',
    includes: () => true,
    stages: sequence.stages.map((stage, index) => stageOf(stage, sequence, change, index <= limit)),
    phases: [{ name: 'deliver' }],
    follows: [],
    onFailure: change.onFailure ?? 'RollBackCluster',
    onNewRevision: change.onNewRevision ?? 'Supersede',
    observeOnly: change.mode === 'Observe',
    impact: 'Workloads',
    maxLapseMs: timeoutOf({ spec: change }),
    maxObservationGapMs: parseDuration(sequence.maxObservationGap ?? '5m'),
  };
}
