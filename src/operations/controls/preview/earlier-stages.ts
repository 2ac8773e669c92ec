// Describes how a revision has fared in the stages before the one that is to be approved.
import type { RolloutStep } from '../../../engine/kind/scope.ts';
import { statusForReaders } from '../../../engine/rollout/advance.ts';
import { hasReached } from '../../../engine/state/delivery-facts.ts';
import { completionOf } from '../../../engine/state/rollout-history.ts';
import type { Tally } from '../../../engine/state/tally.ts';
import type { Code } from '../../../model/reporting/codes.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { StageRecord } from '../../../model/resources/rollout.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import type { ControlInput } from '../control.ts';
import type { EarlierStage } from '../report.ts';

/** The ways in which a stage passes without its soak and gates. */
const shortcuts: Partial<Record<Code, string>> = {
  Forced: 'An operator forced the stage to pass.',
  Expedited: 'The rollout was expedited past this stage, and did not wait for it.',
  NothingToJudge: 'The stage passed without testing the revision.',
};

function describeSoak({ rollout }: ControlInput, step: RolloutStep, { state, reason, soak }: StageRecord): string {
  const { businessDays, ms } = step.stage.soak;
  if (reason === 'NotAffected') return 'No soak was needed, because nothing changed on its clusters.';
  if (step.phase.withoutSoak || businessDays + ms === 0) return 'The stage has no soak.';
  const elapsed = formatDuration(Math.round((soak?.elapsedMs ?? 0) / 1000) * 1000);
  if (completionOf(rollout, step)) return `An operator ended the soak after ${elapsed}.`;
  if (!soak) return state === 'Done' ? 'Nothing has soaked.' : 'The soak has not begun.';
  return state === 'Done' ? `Soaked for ${elapsed}.` : `Has soaked for ${elapsed} so far.`;
}

function describeGates({ stage, phase }: RolloutStep, { state }: StageRecord, tally: Tally): string | undefined {
  if (stage.gates.length === 0 || phase.withoutSoak) return undefined;
  const names = stage.gates.map(({ name }) => name).join(', ');
  if (state === 'Done') return tally.all.size > tally.of('skipped').size ? `Gates passed: ${names}.` : undefined;
  const passing = tally.of('healthy', 'soakingUnfinished').where(({ gating }) => gating !== undefined);
  return `Gates pass on ${passing.size} of ${counted(tally.all.size, 'cluster')}: ${names}.`;
}

function earlierStageOf(input: ControlInput, step: RolloutStep, record: StageRecord): EarlierStage {
  const { scopeState, rollout } = input;
  const tally = scopeState.tally(rollout, step);
  const [failed, skipped] = [tally.of('failed'), tally.of('skipped')];
  const done = tally
    .of('healthy', 'unhealthy', 'drifted', 'gated', 'unobserved', 'unavailable')
    .where((facts) => hasReached(facts, rollout.spec.revision, step.phaseIndex));
  const troubles = Object.entries({
    Failed: failed,
    'Skipped after failing': skipped.where(({ failure }) => failure?.revision === rollout.spec.revision),
    Skipped: skipped.where(({ failure }) => failure?.revision !== rollout.spec.revision),
    'Unhealthy now': tally.of('unhealthy'),
    'Drifted now': tally.of('drifted'),
    'Unreachable or paused now': tally.of('unavailable'),
  }).flatMap(([what, clusters]) => (clusters.size > 0 ? `${what}: ${clusters.names()}.` : []));
  const shortcut = record.reason && shortcuts[record.reason];
  const sentences = [
    `${done.size} of ${counted(tally.all.size, 'cluster')} done.`,
    ...troubles,
    ...(shortcut ? [shortcut] : [describeSoak(input, step, record), describeGates(step, record, tally)]),
  ];
  return {
    name: record.name,
    state: record.state,
    clusters: { total: tally.all.size, done: done.size, failed: failed.size, skipped: skipped.size },
    message: sentences.filter(Boolean).join(' '),
  };
}

/** An approval opens a stage for the first phase, so the earlier stages are described in that phase. */
export function earlierStagesOf(input: ControlInput, stage: string): EarlierStage[] {
  const { scopeState, rollout, now } = input;
  const { steps } = scopeState;
  const { stages } = statusForReaders(scopeState, rollout, now);
  const earlier = steps.slice(
    0,
    steps.findIndex((step) => step.stage.name === stage),
  );
  return earlier.flatMap((step) => {
    const record = stages.find(({ name, pass }) => name === step.stage.name && pass === step.phase.name);
    return record && !scopeState.isUnusedStage(record.name) ? earlierStageOf(input, step, record) : [];
  });
}
