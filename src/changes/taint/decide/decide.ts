import { because, type Finding, type Reason } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { Unit } from '../../../model/resources/delivery.ts';
import { resolveAmount } from '../../../model/values/amount.ts';
import { groupBy } from '../../../nodes/scheduling/snapshot/collections.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import { describeNodes } from '../spec/schema.ts';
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
import type { TaintCheckpoint, TaintDecision, TaintRequest } from './types.ts';

/** The checkpoint names the nodes of a batch, and must stay small. */
const largestBatch = 200;

function contextOf(request: TaintRequest, snapshot: Snapshot, now: number): TaintContext {
  const policy = policyOf(request);
  return { request, policy, snapshot, nodes: policyNodesOf(snapshot, policy), checkpoint: checkpointOf(request), now };
}

/** A retry keeps the baseline, or it would be excused the harm that made the last attempt fail. */
function checkpointOf({ target: { intent, revision, attempt }, checkpoint }: TaintRequest): TaintCheckpoint {
  const goal = `${intent} ${revision} `;
  const run = `${goal}${attempt}`;
  if (checkpoint?.run === run) return checkpoint;
  return checkpoint?.run.startsWith(goal) ? { run, baseline: checkpoint.baseline } : { run };
}

export function decideTaints(request: TaintRequest, snapshot: Snapshot, now: number): TaintDecision {
  const turn = contextOf(request, snapshot, now);
  const { checkpoint } = turn;
  const planned: TaintPlan = checkpoint.failure
    ? { outcome: 'failed', why: checkpoint.failure, checkpoint }
    : planNext(turn);
  const move =
    planned.outcome === 'failed' ? planFailure({ ...turn, checkpoint: planned.checkpoint }, planned.why) : planned;
  const { batch } = move.checkpoint;
  const isDraining = batch?.step === 'Move' && batch.soakingSince === undefined && move.outcome === 'wait';
  return {
    ...move,
    // No step leaves a node in a state that another revision could not go on from.
    safePoint: true,
    hasBaseline: true,
    disruption: isDraining || (move.outcome === 'act' && batch) ? 'Nodes' : 'None',
    units: unitsOf(turn.nodes, move),
  };
}

/**
 * Whether a decision could do with a glance: a snapshot of only the nodes, the DaemonSets and the pods that have no
 * node. That spares a cluster at rest the watch on all its pods.
 */
export function isAtRest(request: TaintRequest, glance: Snapshot): boolean {
  const { nodes, checkpoint } = contextOf(request, glance, 0);
  const isInLine = nodes.every((node) => !node.editFor({ upTo: 'NoExecute' }));
  return isInLine && !checkpoint.batch && !podLeftPending(glance, nodes, checkpoint.baseline);
}

function planNext(turn: TaintContext): TaintPlan {
  const { batch } = turn.checkpoint;
  const underway = planHarmlessEdits(turn) ?? (batch && new BatchPlanner(turn, batch).plan());
  if (underway) return underway;
  const between = { ...turn, checkpoint: { ...turn.checkpoint, batch: undefined, unhealthySince: undefined } };
  return planProbeRemoval(between) ?? planNextBatch(between) ?? planDone(between);
}

/** The edits that disturb no pod: removals, a milder effect, a new owner, and a cordon that another revision left. */
function planHarmlessEdits(turn: TaintContext): TaintPlan | undefined {
  const inBatch = new Set(turn.checkpoint.batch?.nodes);
  const nodes = turn.nodes.filter(
    ({ name, wanted, conflict }) => wanted.length === 0 || (!inBatch.has(name) && !conflict),
  );
  const due = nodes.filter(({ needsSteps, isCordonedByPolicy }) => !needsSteps || isCordonedByPolicy);
  return planEdits(
    turn,
    due,
    ({ needsSteps }) => ({ upTo: needsSteps ? 'AsItIs' : 'NoExecute' }),
    (names) => because('Tainting', `Bringing ${names} in line, which moves no pod.`),
  );
}

/** The preflight runs before each batch, over all the nodes that are left. */
function planNextBatch(turn: TaintContext): TaintPlan | undefined {
  const { request, policy, snapshot, nodes, checkpoint, now } = turn;
  const selected = nodes.filter(({ wanted }) => wanted.length > 0);
  const due = selected.filter(({ needsSteps, conflict }) => needsSteps || conflict);
  if (due.length === 0) return undefined;
  const findings = policy.isRollback ? conflictFindings(due) : taintPreflight(snapshot, due, request.spec, now);
  const why = blockedBy(findings.filter(({ severity }) => severity === 'Blocker'));
  if (why) return { outcome: 'stalled', why, checkpoint };
  const size = policy.isRollback
    ? Infinity
    : resolveAmount(request.spec.batchSize ?? '25%', selected.length, Math.ceil);
  const names = due.slice(0, Math.min(size, largestBatch)).map(({ name }) => name);
  const baseline = checkpoint.baseline && !checkpoint.wasFinished ? checkpoint.baseline : taintBaselineOf(snapshot);
  const batch = { nodes: names, step: 'PreferNoSchedule', startedAt: now } as const;
  return new BatchPlanner({ ...turn, checkpoint: { ...checkpoint, baseline } }, batch).plan();
}

function blockedBy(blockers: readonly Finding[]): Reason | undefined {
  const [first] = blockers;
  if (!first) return undefined;
  const codes = [...new Set(blockers.map(({ code }) => code))].join(', ');
  const advice = `The preflight found ${counted(blockers.length, 'blocker')} (${codes}), which plan lists. Fix them, or add their codes to acknowledge.`;
  return because('PreflightBlocked', `${advice} ${first.message}`);
}

function planDone({ policy: { content, isRollback }, snapshot, nodes, checkpoint }: TaintContext): TaintPlan {
  const isIdle = content && nodes.every(({ wanted }) => wanted.length === 0);
  return {
    outcome: 'done',
    unhealthy: isRollback ? undefined : taintHealthProblem(snapshot, nodes, checkpoint.baseline),
    remark: isIdle
      ? because('NoNodes', `It is for ${describeNodes(content.nodeSelector)}, and there are none yet.`)
      : undefined,
    checkpoint: { run: checkpoint.run, baseline: checkpoint.baseline, wasFinished: true },
  };
}

/**
 * Leaves no cordon or probe behind. The engine rolls a failed revision back, but not one that the cluster had finished
 * before, so a batch of latecomers is undone here.
 */
function planFailure(before: TaintContext, why: Reason): TaintPlan {
  const checkpoint = { ...before.checkpoint, failure: why };
  const turn = { ...before, checkpoint };
  const batch = turn.nodes.filter(({ name }) => checkpoint.batch?.nodes.includes(name));
  const intent = { upTo: checkpoint.wasFinished ? 'Undo' : 'AsItIs' } as const;
  const cleaning =
    planEdits(
      turn,
      batch,
      () => intent,
      () => why,
    ) ?? planProbeRemoval(turn);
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
