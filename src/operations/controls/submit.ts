// The command line and the API enter here. A control is previewed, and then sent unless the request is a dry run.
import type { Cache } from '../../engine/cache/cache.ts';
import { labelOfChange } from '../../model/resources/rollout.ts';
import { ignoreMissingContent } from '../../store/content.ts';
import { describeRevisionChanges, revisionChangesIn } from '../plan/revision-changes.ts';
import { requireRole } from '../runtime/access.ts';
import { type Runtime, readCache, requireCluster, viewOf } from '../runtime/runtime.ts';
import type { ControlInput, ControlRequest, DryRunRequest, Effect } from './control.ts';
import { inputAfter } from './preview/after-control.ts';
import { earlierStagesOf } from './preview/earlier-stages.ts';
import { describePauseAll, describeResumeAll } from './preview/pause-previews.ts';
import { rollbackTargetsOf, rollbackWarnings } from './preview/rollback-targets.ts';
import { skipWarnings } from './preview/skip-warnings.ts';
import { approvalWarnings, retryWarnings } from './preview/start-warnings.ts';
import type { ControlReport, FleetWideReport, RolloutOutcome } from './report.ts';
import { selectRollouts } from './select-rollouts.ts';
import { type ControlName, decideAll, pauseAll, resumeAll, sendControl } from './send.ts';

interface DecidedControl {
  readonly input: ControlInput;
  readonly effect: Effect;
}

/** Returns the pauses and halts under which a control is stored, but moves nothing. */
function pauseWarnings(name: ControlName, { scopeState, rollout }: ControlInput): string[] {
  if (name === 'pause' || name === 'cancel') return [];
  if (scopeState.environment.pauseAll()) return ['Everything is paused, so nothing moves until that pause ends.'];
  if (name === 'approve' && rollout.status?.halt)
    return ['The rollout has halted, so nothing moves until it is retried.'];
  const isHeld = rollout.spec.paused && !rollout.spec.rollback && name !== 'resume' && name !== 'rollback';
  return isHeld ? ['The rollout is paused, so nothing moves until it is resumed.'] : [];
}

async function consequencesOf(
  runtime: Runtime,
  cache: Cache,
  name: ControlName,
  { input, effect }: DecidedControl,
): Promise<Partial<RolloutOutcome>> {
  if (name === 'approve' && effect.stage) {
    const { change, revision, scope } = input.rollout.spec;
    const request = { change, revision, scope, stage: effect.stage };
    const changes = await revisionChangesIn(runtime, input.view, request).catch(ignoreMissingContent);
    return {
      edits: changes && describeRevisionChanges(changes),
      earlierStages: earlierStagesOf(input, effect.stage),
      warnings: approvalWarnings(input, effect.stage),
    };
  }
  if (name === 'retry' && effect.deliveries)
    return { warnings: retryWarnings(await inputAfter(runtime, cache, input, effect), [...effect.deliveries.keys()]) };
  if (name !== 'rollback' && name !== 'skip') return {};
  const after = await inputAfter(runtime, cache, input, effect);
  if (name === 'skip') return { warnings: skipWarnings(after, [...(effect.deliveries?.keys() ?? [])]) };
  const targets = rollbackTargetsOf(after);
  return { targets, warnings: rollbackWarnings(targets) };
}

/** Returns what a control would do to each rollout that takes it, or refuses as `sendControl` would. */
export async function previewControl(
  runtime: Runtime,
  cache: Cache,
  name: ControlName,
  request: ControlRequest,
): Promise<RolloutOutcome[]> {
  const view = viewOf(runtime, cache, request.change);
  if (request.cluster !== undefined) requireCluster(cache, request.cluster);
  const outcomes: RolloutOutcome[] = [];
  for (const decided of decideAll(selectRollouts(view, name, request, runtime.clock.now()), name, false)) {
    const { revision, scope } = decided.input.rollout.spec;
    const { stage, preview: message, hint } = decided.effect;
    const consequences = await consequencesOf(runtime, cache, name, decided);
    const warnings = [...(consequences.warnings ?? []), ...pauseWarnings(name, decided.input)];
    outcomes.push({ revision, scope, stage, message, hint, ...consequences, warnings });
  }
  return outcomes;
}

export async function submitControl(
  runtime: Runtime,
  name: ControlName,
  { dryRun, ...request }: ControlRequest & DryRunRequest,
): Promise<ControlReport> {
  requireRole(runtime, 'operator');
  const { change } = request;
  // A dry run is what a person reads before giving a reason, so it asks for none.
  const previewed = dryRun ? { ...request, reason: 'dry run' } : request;
  const previews = await previewControl(runtime, await readCache(runtime, labelOfChange(change)), name, previewed);
  if (dryRun) return { change, dryRun, rollouts: previews };
  const { rollouts } = await sendControl(runtime, name, request);
  return {
    change,
    rollouts: rollouts.map((sent) => ({
      ...previews.find(({ revision, scope }) => revision === sent.revision && scope === sent.scope),
      ...sent,
    })),
  };
}

/** Pauses or resumes everything. */
export async function submitFleetWide(
  runtime: Runtime,
  name: 'pause' | 'resume',
  { reason, dryRun }: DryRunRequest & { readonly reason?: string },
): Promise<FleetWideReport> {
  if (!dryRun) return (name === 'pause' ? pauseAll : resumeAll)(runtime, reason);
  requireRole(runtime, 'operator');
  return { dryRun, ...(await (name === 'pause' ? describePauseAll : describeResumeAll)(runtime)) };
}
