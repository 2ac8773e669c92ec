import { because, type Finding, type Reason } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import { describeNodes } from '../spec/schema.ts';
import { batchSizeOf, maxBatchSize } from '../spec/settings.ts';
import { BatchPlanner } from './batch.ts';
import {
  nodeNames,
  planEdits,
  planProbeRemoval,
  policyNodesOf,
  policyOf,
  type TaintContext,
  type TaintPlan,
} from './context.ts';
import { podLeftPending, taintBaselineOf, taintHealthProblem } from './health.ts';
import type { PolicyNode } from './policy-node.ts';
import { conflictFindings, taintPreflight } from './preflight.ts';
import { soaksAhead } from './soaks.ts';
import type { TaintCheckpoint, TaintDecision, TaintRequest } from './types.ts';

function contextOf(request: TaintRequest, snapshot: Snapshot, now: number): TaintContext {
  const policy = policyOf(request);
  return { request, policy, snapshot, nodes: policyNodesOf(snapshot, policy), checkpoint: checkpointOf(request), now };
}

/** Returns the checkpoint of this attempt. A retry keeps the baseline, so harm from the last attempt still counts. */
function checkpointOf({ target: { intent, revision, attempt }, checkpoint }: TaintRequest): TaintCheckpoint {
  const goal = `${intent} ${revision} `;
  const run = `${goal}${attempt}`;
  if (checkpoint?.run === run) return checkpoint;
  return checkpoint?.run.startsWith(goal) ? { run, baseline: checkpoint.baseline } : { run };
}

/** Decides the next step of one TaintPolicy on one cluster. */
export function decideTaints(request: TaintRequest, snapshot: Snapshot, now: number): TaintDecision {
  const context = contextOf(request, snapshot, now);
  const { checkpoint } = context;
  const planned: TaintPlan = checkpoint.failure
    ? { outcome: 'failed', why: checkpoint.failure, checkpoint }
    : planNext(context);
  const next =
    planned.outcome === 'failed' ? planFailure({ ...context, checkpoint: planned.checkpoint }, planned.why) : planned;
  const { batch } = next.checkpoint;
  const isDraining = batch?.step === 'Move' && batch.soakingSince === undefined && next.outcome === 'wait';
  return {
    ...next,
    // Every step is a safe point, since another revision can continue from any state that a node is left in.
    safePoint: true,
    hasBaseline: true,
    disruption: isDraining || (next.outcome === 'act' && batch) ? 'Nodes' : 'None',
    soaksMs:
      checkpoint.batch || context.policy.isRollback ? undefined : soaksAhead(request.spec, context.nodes, snapshot),
    units: unitsOf(context.nodes, next),
  };
}

/**
 * Returns whether a decision needs only the reduced snapshot, which has the nodes, the DaemonSets and the pods without
 * a node. A cluster at rest then needs no watch on all its pods.
 */
export function isAtRest(request: TaintRequest, reduced: Snapshot): boolean {
  const { nodes, checkpoint } = contextOf(request, reduced, 0);
  const isInLine = nodes.every((node) => !node.editFor({ upTo: 'NoExecute' }));
  return isInLine && !checkpoint.batch && !podLeftPending(reduced, nodes, checkpoint.baseline);
}

function planNext(context: TaintContext): TaintPlan {
  const { batch } = context.checkpoint;
  const underway = planHarmlessEdits(context) ?? (batch && new BatchPlanner(context, batch).plan());
  if (underway) return underway;
  const between = { ...context, checkpoint: { ...context.checkpoint, batch: undefined, unhealthySince: undefined } };
  return planProbeRemoval(between) ?? planNextBatch(between) ?? planDone(between);
}

/**
 * Plans the edits that disturb no pod: a removal, a milder effect, a new owner, or lifting another revision's cordon.
 */
function planHarmlessEdits(context: TaintContext): TaintPlan | undefined {
  const inBatch = new Set(context.checkpoint.batch?.nodes);
  const nodes = context.nodes.filter(
    ({ name, wanted, conflict }) => wanted.length === 0 || (!inBatch.has(name) && !conflict),
  );
  const due = nodes.filter(({ needsSteps, isCordonedByPolicy }) => !needsSteps || isCordonedByPolicy);
  return planEdits(
    context,
    due,
    ({ needsSteps }) => ({ upTo: needsSteps ? 'AsItIs' : 'NoExecute' }),
    (names) => because('Tainting', `Updating ${names} to match the policy. No pod is evicted.`),
  );
}

/**
 * Starts the next batch, if any node is due. The preflight runs before each batch, over all the nodes that are left.
 */
function planNextBatch(context: TaintContext): TaintPlan | undefined {
  const { request, policy, snapshot, nodes, checkpoint, now } = context;
  const selected = nodes.filter(({ wanted }) => wanted.length > 0);
  const due = selected.filter(({ needsSteps, conflict }) => needsSteps || conflict);
  if (due.length === 0) return undefined;
  const findings = policy.isRollback ? conflictFindings(due) : taintPreflight(snapshot, due, request.spec, now);
  const why = blockedBy(findings.filter(({ severity }) => severity === 'Blocker'));
  if (why) return { outcome: 'stalled', why, checkpoint };
  const size = policy.isRollback ? maxBatchSize : batchSizeOf(request.spec, selected.length);
  const names = due.slice(0, size).map(({ name }) => name);
  const baseline = checkpoint.baseline && !checkpoint.wasFinished ? checkpoint.baseline : taintBaselineOf(snapshot);
  const batch = { nodes: names, step: 'PreferNoSchedule', startedAt: now } as const;
  return new BatchPlanner({ ...context, checkpoint: { ...checkpoint, baseline } }, batch).plan();
}

function blockedBy(blockers: readonly Finding[]): Reason | undefined {
  const [first] = blockers;
  if (!first) return undefined;
  const codes = [...new Set(blockers.map(({ code }) => code))].join(', ');
  const advice = `Preflight found ${counted(blockers.length, 'blocker')} (${codes}), which sluice plan lists. Fix them, or add their codes to acknowledge.`;
  return because('PreflightBlocked', `${advice} ${first.message}`);
}

function planDone({ policy: { content, isRollback }, snapshot, nodes, checkpoint }: TaintContext): TaintPlan {
  const isIdle = content && nodes.every(({ wanted }) => wanted.length === 0);
  return {
    outcome: 'done',
    unhealthy: isRollback ? undefined : taintHealthProblem(snapshot, nodes, checkpoint.baseline),
    remark: isIdle
      ? because('NoNodes', `No node matches the policy yet. It selects ${describeNodes(content.nodeSelector)}.`)
      : undefined,
    checkpoint: { run: checkpoint.run, baseline: checkpoint.baseline, wasFinished: true },
  };
}

/**
 * Removes the policy's cordons and probe pods, and then fails. The engine rolls a failed revision back, but not on a
 * cluster that had finished it before. On such a cluster, the batch of nodes that joined or drifted is undone here.
 */
function planFailure(before: TaintContext, why: Reason): TaintPlan {
  const checkpoint = { ...before.checkpoint, failure: why };
  const context = { ...before, checkpoint };
  const batch = context.nodes.filter(({ name }) => checkpoint.batch?.nodes.includes(name));
  const intent = { upTo: checkpoint.wasFinished ? 'Undo' : 'AsItIs' } as const;
  const cleaning =
    planEdits(
      context,
      batch,
      () => intent,
      () => why,
    ) ?? planProbeRemoval(context);
  return cleaning ?? { outcome: 'failed', why, checkpoint };
}

function unitsOf(nodes: readonly PolicyNode[], { checkpoint: { batch } }: TaintPlan): Unit[] {
  const inBatch = new Set(batch?.nodes);
  const stateOf = ({ name, needsSteps }: PolicyNode) => {
    if (batch && inBatch.has(name)) return batch.step;
    return needsSteps ? 'Waiting' : 'Done';
  };
  const groups = groupBy(
    nodes.filter(({ wanted }) => wanted.length > 0),
    stateOf,
  );
  return [...groups].map(([state, group]) => ({
    name: counted(group.length, 'node'),
    state,
    message: nodeNames(group),
  }));
}
