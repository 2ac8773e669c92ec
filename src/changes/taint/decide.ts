import { because, type Finding, type Reason } from '../../model/reporting/reason.ts';
import { counted } from '../../model/reporting/wording.ts';
import type { Unit } from '../../model/resources/delivery.ts';
import { resolveAmount } from '../../model/values/amount.ts';
import { groupBy } from '../../nodes/scheduling/collections.ts';
import type { Snapshot } from '../../nodes/scheduling/snapshot.ts';
import { BatchPlanner } from './plan-batch.ts';
import { ailment, baselineOf, podLeftPending } from './plan-health.ts';
import type { PolicyNode } from './plan-node.ts';
import { conflicts, preflight } from './plan-preflight.ts';
import { editing, type Move, nodeNames, nodesOf, policyOf, removingProbes, type Turn } from './plan-turn.ts';
import { describeNodes } from './schema.ts';
import type { TaintCheckpoint, TaintDecision, TaintRequest } from './types.ts';

/** The checkpoint names the nodes of a batch, and must stay small. */
const largestBatch = 200;

function turnOf(request: TaintRequest, snapshot: Snapshot, now: number): Turn {
  const policy = policyOf(request);
  return { request, policy, snapshot, nodes: nodesOf(snapshot, policy), checkpoint: checkpointOf(request), now };
}

/** A retry keeps the baseline, or it would be excused the harm that made the last attempt fail. */
function checkpointOf({ target: { intent, revision, attempt }, checkpoint }: TaintRequest): TaintCheckpoint {
  const goal = `${intent} ${revision} `;
  const run = `${goal}${attempt}`;
  if (checkpoint?.run === run) return checkpoint;
  return checkpoint?.run.startsWith(goal) ? { run, baseline: checkpoint.baseline } : { run };
}

export function decide(request: TaintRequest, snapshot: Snapshot, now: number): TaintDecision {
  const turn = turnOf(request, snapshot, now);
  const { checkpoint } = turn;
  const planned: Move = checkpoint.failure ? { outcome: 'failed', why: checkpoint.failure, checkpoint } : advance(turn);
  const move = planned.outcome === 'failed' ? fail({ ...turn, checkpoint: planned.checkpoint }, planned.why) : planned;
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
export function isSettled(request: TaintRequest, glance: Snapshot): boolean {
  const { nodes, checkpoint } = turnOf(request, glance, 0);
  const isInLine = nodes.every((node) => !node.editFor({ upTo: 'NoExecute' }));
  return isInLine && !checkpoint.batch && !podLeftPending(glance, nodes, checkpoint.baseline);
}

function advance(turn: Turn): Move {
  const { batch } = turn.checkpoint;
  const underway = tidy(turn) ?? (batch && new BatchPlanner(turn, batch).plan());
  if (underway) return underway;
  const between = { ...turn, checkpoint: { ...turn.checkpoint, batch: undefined, unhealthySince: undefined } };
  return removingProbes(between) ?? nextBatch(between) ?? rest(between);
}

/** The edits that disturb no pod: removals, a milder effect, a new owner, and a cordon that another revision left. */
function tidy(turn: Turn): Move | undefined {
  const inBatch = new Set(turn.checkpoint.batch?.nodes);
  const nodes = turn.nodes.filter(
    ({ name, wanted, conflict }) => wanted.length === 0 || (!inBatch.has(name) && !conflict),
  );
  const due = nodes.filter(({ needsSteps, isCordonedByPolicy }) => !needsSteps || isCordonedByPolicy);
  return editing(
    turn,
    due,
    ({ needsSteps }) => ({ upTo: needsSteps ? 'AsItIs' : 'NoExecute' }),
    (names) => because('Tainting', `Bringing ${names} in line, which moves no pod.`),
  );
}

/** The preflight runs before each batch, over all the nodes that are left. */
function nextBatch(turn: Turn): Move | undefined {
  const { request, policy, snapshot, nodes, checkpoint, now } = turn;
  const selected = nodes.filter(({ wanted }) => wanted.length > 0);
  const due = selected.filter(({ needsSteps, conflict }) => needsSteps || conflict);
  if (due.length === 0) return undefined;
  const findings = policy.isRollback ? conflicts(due) : preflight(snapshot, due, request.spec, now);
  const why = blockedBy(findings.filter(({ severity }) => severity === 'Blocker'));
  if (why) return { outcome: 'stalled', why, checkpoint };
  const size = policy.isRollback
    ? Infinity
    : resolveAmount(request.spec.batchSize ?? '25%', selected.length, Math.ceil);
  const names = due.slice(0, Math.min(size, largestBatch)).map(({ name }) => name);
  const baseline = checkpoint.baseline && !checkpoint.wasFinished ? checkpoint.baseline : baselineOf(snapshot);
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

function rest({ policy: { content, isRollback }, snapshot, nodes, checkpoint }: Turn): Move {
  const isIdle = content && nodes.every(({ wanted }) => wanted.length === 0);
  return {
    outcome: 'done',
    unhealthy: isRollback ? undefined : ailment(snapshot, nodes, checkpoint.baseline),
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
function fail(before: Turn, why: Reason): Move {
  const checkpoint = { ...before.checkpoint, failure: why };
  const turn = { ...before, checkpoint };
  const batch = turn.nodes.filter(({ name }) => checkpoint.batch?.nodes.includes(name));
  const intent = { upTo: checkpoint.wasFinished ? 'Undo' : 'AsItIs' } as const;
  const cleaning =
    editing(
      turn,
      batch,
      () => intent,
      () => why,
    ) ?? removingProbes(turn);
  return cleaning ?? { outcome: 'failed', why, checkpoint };
}

function unitsOf(nodes: readonly PolicyNode[], { checkpoint: { batch } }: Move): Unit[] {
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
