import type { Decision, Outcome } from '../../../engine/kind/decision.ts';
import { isConflict } from '../../../helm/release/decide/ownership.ts';
import { because } from '../../../model/reporting/reason.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { earliest } from '../../../model/values/duration.ts';
import { waveSoakOf } from '../spec/schema.ts';
import type { MeshAction, MeshCheckpoint, MeshObservation, MeshRequest, MigrationRoute } from '../spec/types.ts';
import { Injection } from './istio/injection.ts';
import { switchesAway } from './istio/switches.ts';
import { finalizeStep, migrateStep, precheckStep, prepareStep, rollbackStep } from './phases.ts';
import { noMeshReason } from './preconditions.ts';
import { isRollingBack, type MigrationContext, type MigrationStep } from './step.ts';
import { migrationUnitsOf } from './units.ts';
import { WavePlanner } from './waves/planner.ts';

/** A compatible cluster is not watched while it waits, but is checked again this often. */
const precheckIntervalMs = 60 * 60_000;

/** Returns undefined when there is nothing left to observe: the cluster is finalized, or is as it began. */
export function migrationRouteOf(request: MeshRequest): MigrationRoute | undefined {
  if (isRollingBack(request)) return request.checkpoint?.route;
  const { content, finished, phase: pass } = request;
  return content && !(finished && pass === 'finalize') ? { from: content.from, to: content.to } : undefined;
}

export function decideMigration(
  request: MeshRequest,
  observation: MeshObservation | undefined,
  now: number,
): Decision<MeshAction, MeshCheckpoint> {
  const route = migrationRouteOf(request);
  if (!route || !observation)
    return { outcome: 'done', safePoint: true, hasBaseline: true, remark: request.checkpoint?.remark };
  const timeoutMs = timeoutOf(request);
  const { checkpoint = {} } = request;
  const context = {
    ...observation,
    request,
    route,
    checkpoint,
    timeoutMs,
    now,
    injection: new Injection(observation.mesh),
  };
  const remark = noMeshReason(observation.mesh, checkpoint);
  if (remark)
    return {
      outcome: 'done',
      safePoint: true,
      hasBaseline: true,
      failedContainers: context.releases?.failedContainers,
      remark,
      checkpoint: { remark },
      wakeAt: now + precheckIntervalMs,
    };
  if (request.precheck)
    return { ...precheckOutcomeOf(precheckStep(context)), safePoint: true, wakeAt: now + precheckIntervalMs };
  const step = isRollingBack(request)
    ? rollbackStep(context)
    : ({ prepare: prepareStep, migrate: migrateStep }[request.phase] ?? finalizeStep)(context);
  const next = checkpointAfter(step, context);
  const deadline = (next.troubledSince ?? Infinity) + timeoutMs;
  return {
    ...outcomeOf(step, context, deadline),
    safePoint: !(step.mustFinish && step.do === 'act'),
    wakeAt: wakeTime(step, deadline, now),
    awaitsOtherChange: step.do === 'trouble' && isConflict(step.why),
    disruption: step.disruption,
    gatedSince: step.gatedSince,
    soak: step.do === 'wait' ? step.soak : undefined,
    soaksMs: soaksAhead(context),
    hasBaseline: true,
    units:
      step.do === 'done' && isRollingBack(request)
        ? []
        : migrationUnitsOf(context, step, step.update?.run ?? checkpoint.run),
    checkpoint: next,
  };
}

/** Returns how long the waves will soak, if the first has yet to begin. */
function soaksAhead(context: MigrationContext): number | undefined {
  const { request, route, checkpoint } = context;
  if (request.phase !== 'migrate' || isRollingBack(request) || request.finished || checkpoint.run?.waves.length)
    return undefined;
  return new WavePlanner(context, route, switchesAway(context, route), request.spec).count() * waveSoakOf(request.spec);
}

function wakeTime(step: MigrationStep, deadline: number, now: number): number | undefined {
  const until = step.do === 'wait' && step.why.until ? Date.parse(step.why.until) : undefined;
  return earliest(step.wakeAt, until, deadline > now ? deadline : undefined);
}

const precheckOutcomeOf = (step: MigrationStep): Outcome<MeshAction> =>
  step.do === 'done' ? { outcome: 'done', remark: step.remark } : { outcome: 'stalled', why: step.why };

function checkpointAfter(
  step: MigrationStep,
  { request, route, checkpoint, releases, now }: MigrationContext,
): MeshCheckpoint {
  // Dropping the records ends the migration's claim on the new release, which an addon or the next migration may then
  // take.
  if (step.do === 'done' && (isRollingBack(request) || request.phase === 'finalize'))
    return { remark: step.remark, wentBack: isRollingBack(request) || undefined };
  const isTryingAgain = step.do === 'act' && step.action.verb === 'helm';
  const troubledSince = request.wasAway ? undefined : checkpoint.troubledSince;
  return {
    ...checkpoint,
    ...(releases?.outcome === 'done' && { releases: releases.checkpoint }),
    ...step.update,
    route: checkpoint.route ?? (step.do === 'act' ? route : undefined),
    troubledSince: step.do === 'trouble' ? (troubledSince ?? now) : isTryingAgain ? troubledSince : undefined,
  };
}

function outcomeOf(step: MigrationStep, { request, now }: MigrationContext, deadline: number): Outcome<MeshAction> {
  switch (step.do) {
    case 'act':
      return { outcome: 'act', action: step.action, why: step.why, creates: step.creates };
    case 'wait':
      return request.finished ? { outcome: 'done', unhealthy: step.why } : { outcome: 'wait', why: step.why };
    case 'done':
      return { outcome: 'done', finalizeBlocker: step.objection, remark: step.remark };
    case 'trouble': {
      const { why, is } = step;
      if (request.finished) return { outcome: 'done', unhealthy: why };
      // A rollback and finalizing have nothing to fall back on, so they stall and do not fail.
      const stalls = request.stalls || isRollingBack(request) || request.phase === 'finalize';
      const isDue = is === 'Overdue' || now >= deadline || (stalls && is === 'Definite');
      if (!isDue) return { outcome: 'wait', why: because(why.reason, why.message, deadline) };
      return { outcome: stalls ? 'stalled' : 'failed', why };
    }
  }
}
