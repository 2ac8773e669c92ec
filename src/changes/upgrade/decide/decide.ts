import type { Decision } from '../../../engine/kind/decision.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { earliest } from '../../../model/values/duration.ts';
import { isOlder } from '../../../model/values/version.ts';
import { assembleSnapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import { controlPlaneStep, stallIfRolledBack } from './control-plane.ts';
import { dateShortages, unhealthyWorkloadsSince, upgradeBaselineOf } from './health.ts';
import { healthDeadline, impactOfHop, nextStep, type PlannedStep } from './next-step.ts';
import { completionNote, lackWithoutProvider } from './notes.ts';
import { holdJoiningNodes } from './pools/drift-holds.ts';
import { soaksAhead } from './pools/soaks-ahead.ts';
import { clusterFindings } from './preflight/cluster.ts';
import { blockerIn } from './preflight/pools.ts';
import { stallIfStuck } from './provider-progress.ts';
import { type UpgradeContext, wasAccepted } from './step.ts';
import type {
  PoolOperation,
  RequestedVersion,
  UpgradeAction,
  UpgradeCheckpoint,
  UpgradeObservation,
  UpgradeRequest,
} from './types.ts';
import { upgradeUnitsOf } from './units.ts';
import { desiredVersionsOf, goalOf, hopsTo, poolsDue } from './versions.ts';

type UpgradeDecision = Decision<UpgradeAction, UpgradeCheckpoint>;

/**
 * Returns the checkpoint for the request's target. Operations under way carry over from an earlier target, and the
 * record of provider calls does not.
 */
export function upgradeCheckpointOf(request: UpgradeRequest): UpgradeCheckpoint {
  const { checkpoint, target } = request;
  const effort = digestOfJson(target).slice(-12);
  if (checkpoint?.effort === effort) return checkpoint;
  const { pools = {}, controlPlane, wroteFor, holdsDrift, start, settledAt } = checkpoint ?? {};
  // A retry of the stalled revision is the permission to upgrade a rolled-back control plane again.
  const isRetry = checkpoint?.stalledRevision === target.revision && target.intent === 'Deliver';
  const upgradedTo = isRetry ? undefined : checkpoint?.upgradedTo;
  const carried = { effort, asks: {}, drain: {}, pools, controlPlane, wroteFor, holdsDrift, upgradedTo };
  // A rollback does not wait for the replacements of pods that it is about to move back.
  const drain = target.intent === 'Deliver' ? { owed: checkpoint?.drain.owed } : {};
  if (hasWorkUnderWay(carried)) return { ...carried, drain, start, settledAt };
  if (!checkpoint || target.intent !== 'Deliver' || wroteFor !== target.revision) return carried;
  const { ailing = checkpoint.ailingAtFirst, steadyPods = checkpoint.steadyPodsAtFirst } =
    startOf(checkpoint, request) ?? {};
  return { ...carried, ailingAtFirst: ailing, steadyPodsAtFirst: steadyPods };
}

/** Returns what the preflight of the target revision has recorded, or undefined until that preflight has passed. */
export const startOf = ({ start }: UpgradeCheckpoint, { target }: UpgradeRequest) =>
  start?.revision === target.revision && target.intent === 'Deliver' ? start : undefined;

export const hasWorkUnderWay = ({ controlPlane, pools }: UpgradeCheckpoint): boolean =>
  controlPlane !== undefined || Object.keys(pools).length > 0;

/** Decides the next step of one ClusterUpgrade on one cluster. */
export function decideUpgrade(request: UpgradeRequest, observation: UpgradeObservation, now: number): UpgradeDecision {
  const checkpoint = upgradeCheckpointOf(request);
  const { inventory, cluster, busy, activeSince, rereadAt } = observation;
  if (request.finished)
    return { ...decideFinished(request, checkpoint, observation), safePoint: true, hasBaseline: true };
  if (busy) {
    const why = because('ProviderBusy', `The provider is busy, so Sluice will try again: ${busy}`);
    return { outcome: 'wait', why, wakeAt: rereadAt, ...stateOf(checkpoint), hasBaseline: true };
  }
  const snapshot = cluster?.snapshot ?? assembleSnapshot(() => []);
  if (!inventory) {
    const seen = { version: cluster?.version, nodes: snapshot.nodes };
    const why = request.target.intent === 'Deliver' && lackWithoutProvider(request, request.content?.wish ?? {}, seen);
    return why ? { outcome: 'stalled', why, safePoint: true } : { outcome: 'done', safePoint: true };
  }
  const found =
    checkpoint.start && request.target.intent === 'Deliver' ? unhealthyWorkloadsSince(checkpoint.start, snapshot) : [];
  const { unhealthyWorkloads, shortSince } = dateShortages(found, checkpoint.shortSince, now);
  const context = rollBackEarlierHarm({
    request,
    checkpoint: { ...checkpoint, shortSince },
    inventory,
    snapshot,
    unhealthyWorkloads,
    activeSince,
    now,
  });
  return decisionOf(stallIfStuck(planStep(context, observation), context), context, observation);
}

/**
 * Rolls back an earlier revision's operations if workloads have been unhealthy past the timeout. That harm must not
 * fail the new revision, which may be the fix for it.
 */
function rollBackEarlierHarm(context: UpgradeContext): UpgradeContext {
  const { request, checkpoint, now } = context;
  if (startOf(checkpoint, request) || now < (healthDeadline(context) ?? Infinity)) return context;
  // If no operation is left, a rollback would be done at once, and the new revision would count as delivered.
  const intent = hasWorkUnderWay(checkpoint) ? 'Restore' : request.target.intent;
  return { ...context, unhealthyWorkloads: [], request: { ...request, target: { ...request.target, intent } } };
}

function decideFinished(
  request: UpgradeRequest,
  { start, reached, wroteFor }: UpgradeCheckpoint,
  { cluster }: UpgradeObservation,
) {
  const isJudged = start && cluster && wroteFor === request.target.revision && request.target.intent === 'Deliver';
  const [problem] = isJudged ? unhealthyWorkloadsSince(start, cluster.snapshot) : [];
  const unhealthy = problem && because('WorkloadUnhealthy', `${problem.message}.`);
  return {
    outcome: 'done',
    unhealthy,
    remark: completionNote(request, { reached, wroteFor }, cluster),
  } as const;
}

function saveAndContinue(
  { checkpoint, now }: UpgradeContext,
  edit: Partial<UpgradeCheckpoint>,
  why: Reason,
): PlannedStep {
  return { step: { do: 'wait', why, wakeAt: now }, checkpoint: { ...checkpoint, ...edit, settledAt: now } };
}

function planStep(context: UpgradeContext, observation: UpgradeObservation): PlannedStep {
  const { request, checkpoint, inventory } = context;
  const { version } = inventory.controlPlane;
  if (checkpoint.controlPlane) return followControlPlane(checkpoint.controlPlane, context, observation);
  const stall = stallIfRolledBack(context);
  if (stall) return { step: stall, checkpoint: { ...checkpoint, stalledRevision: request.target.revision } };
  const start = startOf(checkpoint, request);
  if (start && request.content) {
    const { wish } = request.content;
    const goal = goalOf(wish, start.pinned, version) ?? version;
    return nextStep(context, desiredVersionsOf(wish, start.pinned, goal, request.spec));
  }
  // Pool operations that an earlier revision began are finished first, even if this revision would be blocked.
  if (request.target.intent !== 'Deliver' || !request.content || hasWorkUnderWay(checkpoint))
    return nextStep(context, undefined);
  return preflight(request.content.wish, context, observation);
}

function followControlPlane(to: string, context: UpgradeContext, { cluster }: UpgradeObservation): PlannedStep {
  const { request, checkpoint, inventory } = context;
  const { version } = inventory.controlPlane;
  const hold = holdJoiningNodes(to, context);
  if (hold) return { step: hold, checkpoint, impact: impactOfHop(to, version) };
  const step = controlPlaneStep(to, context, cluster?.version);
  // The control plane may have been upgraded and rolled back between two observations.
  if (
    inventory.controlPlane.wasRolledBack &&
    step?.do === 'act' &&
    wasAccepted(context, { verb: 'upgradeControlPlane', version: to })
  )
    return saveAndContinue(context, { controlPlane: undefined, upgradedTo: to }, step.why);
  // A rollback cannot undo this upgrade, and only waits for what the provider has begun.
  if (!step || (request.target.intent !== 'Deliver' && step.do !== 'wait'))
    return saveAndContinue(
      context,
      { controlPlane: undefined, upgradedTo: version },
      because('UpgradingControlPlane', `The control plane is at ${version}.`),
    );
  const controlPlane = step.do === 'fail' ? undefined : to;
  return { step, checkpoint: { ...checkpoint, controlPlane }, impact: impactOfHop(to, version) };
}

function preflight(
  wish: RequestedVersion,
  context: UpgradeContext,
  { pinned = { steps: [], images: {} }, findings = [] }: UpgradeObservation,
): PlannedStep {
  const { request, checkpoint, snapshot, now } = context;
  const blocker = blockerIn(
    [...findings, ...clusterFindings({ wish, pinned, spec: request.spec }, context)],
    request.spec,
  );
  if (blocker) return { step: { do: 'stall', why: blocker }, checkpoint };
  const { ailingAtFirst: ailing, steadyPodsAtFirst: steadyPods } = checkpoint;
  const baseline = ailing ? { ailing, steadyPods } : upgradeBaselineOf(snapshot, now - timeoutOf(request));
  const start = { revision: request.target.revision, at: now, ...baseline, pinned };
  return saveAndContinue(context, { start }, because('Starting', 'Preflight passed. Starting the upgrade.'));
}

const isMovingNodes = (operation: PoolOperation): boolean =>
  operation.strategy === 'Rolling' || ['Draining', 'Evacuating', 'Replacing'].includes(operation.phase);

function stateOf(checkpoint: UpgradeCheckpoint) {
  const operations = Object.values(checkpoint.pools);
  return {
    safePoint: checkpoint.controlPlane === undefined,
    restartsApiServer: checkpoint.controlPlane !== undefined || undefined,
    disruption: checkpoint.controlPlane || operations.some(isMovingNodes) ? 'Nodes' : 'None',
    undoable:
      operations.some((each) => each.strategy !== 'Rolling' && each.phase !== 'Deleting') || checkpoint.holdsDrift,
  } as const;
}

/** Returns the cluster's position in its stage: whether its control plane is done, and whether its pools have begun. */
function stagePositionOf({ request, checkpoint, inventory }: UpgradeContext) {
  const { controlPlane, hasBegunPools } = checkpoint;
  const start = startOf(checkpoint, request);
  const { version } = inventory.controlPlane;
  const goal = start && request.content && goalOf(request.content.wish, start.pinned, version);
  if (goal === undefined || controlPlane || isOlder(version, goal)) return {};
  const barrier = hasBegunPools || hasWorkUnderWay(checkpoint) ? 'Crossed' : 'Reached';
  return {
    barrier,
    soaking: request.spec.soakFrom !== 'Nodes' && request.content?.wish.channel !== 'NodeImage',
  } as const;
}

/** Returns the versions and the soaks that are ahead of the cluster, once the preflight has pinned the versions. */
function workAhead(
  { request, checkpoint, inventory, snapshot }: UpgradeContext,
  step: PlannedStep['step'],
): Pick<UpgradeDecision, 'kubernetes' | 'soaksMs'> {
  const { version } = inventory.controlPlane;
  const { spec, content } = request;
  const start = startOf(checkpoint, request);
  const goal = start && content && goalOf(content.wish, start.pinned, version);
  if (!start || !content || !goal) return {};
  const isAtStep =
    step?.do === 'act' &&
    checkpoint.controlPlane !== undefined &&
    ['begin', 'upgradeControlPlane'].includes(step.action.verb);
  const steps = hopsTo(goal, inventory.controlPlane, start.pinned).flatMap((hop) => hop ?? []);
  const due = poolsDue(desiredVersionsOf(content.wish, start.pinned, goal, spec), inventory, snapshot.nodes);
  return { kubernetes: { version, steps, isAtStep: isAtStep || undefined }, soaksMs: soaksAhead(spec, due) };
}

function decisionOf(
  { step, checkpoint, impact }: PlannedStep,
  context: UpgradeContext,
  { rereadAt, cluster }: UpgradeObservation,
): UpgradeDecision {
  const { request, inventory } = context;
  const position = stagePositionOf(context);
  const common = {
    ...stateOf(checkpoint),
    ...position,
    impact,
    ...workAhead({ ...context, checkpoint }, step),
    checkpoint,
    hasBaseline: true,
    units: upgradeUnitsOf({ ...context, checkpoint }),
  };
  if (!step) {
    const reached = { ...checkpoint, asks: {}, holdsDrift: undefined, reached: inventory.controlPlane.version };
    return {
      ...common,
      outcome: 'done',
      undoable: undefined,
      checkpoint: reached,
      remark: completionNote(request, reached, cluster),
    };
  }
  const { why } = step;
  if (step.do === 'fail') return { ...common, outcome: 'failed', why, stays: step.stays };
  if (step.do === 'act') {
    const begun = {
      hasBegunPools: position.barrier !== undefined || undefined,
      wroteFor: request.target.intent === 'Deliver' ? request.target.revision : checkpoint.wroteFor,
    };
    return {
      ...common,
      outcome: 'act',
      action: step.action,
      why,
      checkpoint: { ...checkpoint, ...(step.holdsDrift ? { holdsDrift: true } : begun) },
      gatedSince: step.gatedSince,
      safePoint: !step.finishes,
      disruption: step.action.verb === 'evict' ? 'Nodes' : common.disruption,
      // The engine may yet decline the action, and with it the checkpoint.
      undoable: stateOf(context.checkpoint).undoable,
    };
  }
  const wakeAt = earliest(
    step.wakeAt,
    rereadAt,
    request.held ? undefined : healthDeadline(context),
    why.until ? Date.parse(why.until) : undefined,
  );
  const gatedSince = position.barrier || Object.keys(checkpoint.pools).length > 0 ? checkpoint.start?.at : undefined;
  const waiting = { ...common, why, gatedSince, wakeAt };
  if (step.do === 'wait') return { ...waiting, outcome: 'wait', soak: step.soak };
  // Another change may replace the release that is in the way.
  const awaitsOtherChange = ['RemovedApiInRelease', 'ChartIncompatible'].includes(why.reason);
  return { ...waiting, outcome: 'stalled', awaitsOtherChange };
}
