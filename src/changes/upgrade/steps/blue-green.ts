import { because, type Reason } from '../../../model/reporting/reason.ts';
import { counted, listNames } from '../../../model/reporting/wording.ts';
import { resolveAmount } from '../../../model/values/amount.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { isReady, keyOf, type Node } from '../../../nodes/scheduling/objects.ts';
import type { Pool } from '../../../providers/contract.ts';
import { diskDataFindings } from '../preflight/local-data.ts';
import { blockerIn } from '../preflight/pools.ts';
import type { BlueGreen, Phase } from '../types.ts';
import { deadlineOf, drainTimedOut, nextBatch, occupied, undrained, whatHolds } from './batches.ts';
import { inheritanceFor, sharedTaints } from './inheritance.ts';
import { type Mark, type NodeWish, ownMarks, unmarked } from './marks.ts';
import type { BlueGreenSettings } from './settings.ts';
import { advance, explainProblem, nodesIn, request, type Scene, type Step } from './step.ts';
import { awaitHealth, awaitNodes, waitThenStall } from './waits.ts';

/** One pool's blue-green upgrade at one moment. */
export interface Swap extends Scene {
  readonly name: string;
  readonly operation: BlueGreen;
  readonly settings: BlueGreenSettings;
  readonly blue: Pool | undefined;
  readonly green: Pool | undefined;
}

export const inPhase = ({ operation, now }: Swap, phase: Phase, more: Partial<BlueGreen> = {}): BlueGreen => ({
  ...operation,
  phase,
  since: now,
  batch: [],
  ...more,
});

/** The marks of a node whose whole pool is cordoned. It leaves the load balancers only with its own batch. */
export function closingMarks(node: Node, { batch, quarantined }: BlueGreen): Mark[] {
  const isLeaving = batch.includes(keyOf(node)) || ownMarks(node).includes('leave');
  const isQuarantined = quarantined.includes(keyOf(node));
  // A quarantined node still serves.
  const own: Mark[] = isQuarantined ? ['leave', 'quarantine'] : isLeaving ? ['leave', 'unbalance'] : [];
  return ['keep', 'cordon', ...own];
}

export const marking = (nodes: readonly NodeWish[], message: string): Step | undefined =>
  nodes.length > 0 ? { do: 'act', action: { verb: 'mark', nodes }, why: because('MarkingNodes', message) } : undefined;

/** Asked in every phase, so that a node which joins either pool midway is treated like the others. */
function wishes(swap: Swap, operation: BlueGreen): NodeWish[] {
  const blue = nodesIn(swap, swap.blue);
  // Later, a taint on all of blue is more likely meant to retire it.
  const shared = operation.phase === 'Provisioning' ? sharedTaints(blue) : [];
  const blueMarks = (node: Node): Mark[] =>
    operation.phase === 'Provisioning' ? ['keep', 'steer'] : closingMarks(node, operation);
  return [
    ...unmarked(nodesIn(swap, swap.green), (node) => ({
      marks: ['keep'],
      inherits: inheritanceFor(node, blue, swap.snapshot, shared),
    })),
    ...unmarked(blue, (node) => ({ marks: blueMarks(node) })),
  ];
}

export function swapForward(swap: Swap): Step {
  const { operation, blue, green, name } = swap;
  if (!blue || blue.state === 'Deleting' || operation.phase === 'Deleting') return deleteBlue(swap);
  if (blue.autoscaling) {
    const why = because('FreezingPool', `Freezing the autoscaling of pool ${name}.`);
    return orGiveUp(request(swap, { verb: 'setAutoscaling', pool: blue }, why), swap);
  }
  const marks = marking(wishes(swap, operation), `Marking the nodes of pool ${name}.`);
  if (marks) return marks;
  if (operation.phase === 'Provisioning') return orGiveUp(provision(swap, blue), swap);
  if (!green)
    return {
      do: 'fail',
      why: because('ProviderFailed', `Pool ${operation.green} was deleted while it was taking over from ${blue.name}.`),
    };
  if (operation.phase === 'Draining') return drain(swap);
  return soak(swap) ?? proceed(swap, blue, green);
}

/** Before any node is cordoned, a failure puts blue back as it was, whatever `onFailure` says. */
const orGiveUp = (step: Step, swap: Swap): Step =>
  step.do === 'fail' && swap.operation.phase === 'Provisioning'
    ? advance(inPhase(swap, 'Returning', { failure: step.why }), step.why, swap)
    : step;

/** Undefined once the phase is overdue. Work that is held cannot run out of time, and stalls instead. */
function waitAtMost(limitMs: number, why: Reason, swap: Swap): Step | undefined {
  const { operation, request, now } = swap;
  if (request.held) return waitThenStall(operation.since + limitMs, why, swap);
  const deadline = deadlineOf(operation, limitMs, swap);
  return now < deadline ? { do: 'wait', why, wakeAt: deadline } : undefined;
}

function provision(swap: Swap, blue: Pool): Step {
  const { operation, green, settings } = swap;
  const { version, image, size, autoscaling } = operation;
  const why = because(
    'ProvisioningPool',
    `Creating pool ${operation.green} with ${counted(size, 'node')} beside ${blue.name}.`,
  );
  if (!green)
    return request(swap, { verb: 'clonePool', pool: blue, as: { name: operation.green, version, image, size } }, why);
  if (green.problem)
    return { do: 'fail', why: explainProblem(`Pool ${green.name} could not be created`, green.problem) };
  const ready = nodesIn(swap, green).filter(isReady).length;
  if (green.state !== 'Ready' || ready < green.size) {
    const progress = `${ready} of ${green.size} nodes are Ready`;
    const waiting = waitAtMost(settings.provisionTimeoutMs, { ...why, message: `${why.message} ${progress}.` }, swap);
    if (waiting) return waiting;
    const message = `Pool ${green.name} was not Ready within ${formatDuration(settings.provisionTimeoutMs)}: ${progress}.`;
    return { do: 'fail', why: because('ProvisioningTimedOut', message) };
  }
  if (autoscaling && !green.autoscaling) {
    const restoring = because('ProvisioningPool', `Giving pool ${green.name} the autoscaler's bounds.`);
    return request(swap, { verb: 'setAutoscaling', pool: green, bounds: autoscaling }, restoring);
  }
  return proceed(swap, blue, green);
}

function drain(swap: Swap): Step {
  const { operation, settings, name } = swap;
  const left = undrained(operation.batch, swap);
  const [first] = left;
  if (!first)
    return advance(inPhase(swap, 'BatchSoak'), because('Draining', `A batch of pool ${name} is drained.`), swap);
  const waiting = waitAtMost(settings.drainTimeoutMs, because('Draining', `Draining ${whatHolds(first)}`), swap);
  if (waiting) return waiting;
  const quarantined = [...operation.quarantined, ...left.map((node) => node.name)];
  const most = resolveAmount(settings.maxBlockedNodes, operation.size, Math.ceil);
  if (quarantined.length > most) {
    const limit = most > 0 ? `maxBlockedNodes allows only ${most} to be quarantined. ` : '';
    const why = drainTimedOut(left, settings, `${limit}Both pools are kept until a retry or a rollback.`);
    return { do: 'fail', why, stays: true };
  }
  return advance(
    inPhase(swap, 'BatchSoak', { quarantined }),
    because('NodesQuarantined', `Quarantined ${whatHolds(first)}`),
    swap,
  );
}

type Soaking = Pick<Swap, 'settings' | 'request' | 'name' | 'now'> & { operation: Pick<BlueGreen, 'phase' | 'since'> };

export function soak({ operation: { phase, since }, settings, request, name, now }: Soaking): Step | undefined {
  const isFinal = phase === 'FinalSoak';
  const end = since + (isFinal ? settings.finalSoakMs : settings.batchSoakMs);
  // `complete` ends all that are under way on the cluster, so it names the time at which the newest began.
  if (now >= end || since <= Number(request.completed ?? 0)) return undefined;
  const next = isFinal ? 'before blue is deleted. Until then it can be rolled back' : 'after a batch';
  const message = `Pool ${name} soaks ${next}. To end that early: sluice complete ${request.id.replace(/\/[^/]*$/, '')}`;
  return {
    do: 'wait',
    why: isFinal ? because('FinalSoak', message, end) : because('BatchSoak', message, end),
    soak: String(since),
  };
}

/** Stalls while a pool has data that would be deleted with it. Such data may have come there since the preflight. */
export function keepData(swap: Swap, pool: Pool): Step | undefined {
  const why = blockerIn(diskDataFindings(pool, nodesIn(swap, pool), swap.snapshot), swap.request.spec);
  return why && { do: 'stall', why };
}

/** Between two phases: on to the next batch, the final soak or the deletion, if all is well. */
function proceed(swap: Swap, blue: Pool, green: Pool): Step {
  const { operation, settings, snapshot, name } = swap;
  const nodes = nodesIn(swap, blue);
  const hold = awaitNodes(nodesIn(swap, green), swap) ?? awaitHealth(swap) ?? keepData(swap, blue);
  if (hold) return hold;
  const batch = nextBatch(nodes, operation, settings, snapshot);
  const gatedSince = operation.since;
  if (batch.length > 0) {
    const becomes = inPhase(swap, 'Draining', { batch });
    const why = because('Draining', `Draining ${listNames(batch, batch.length)}.`);
    return { do: 'act', action: { verb: 'mark', nodes: wishes(swap, becomes) }, why, becomes, gatedSince };
  }
  if (operation.phase !== 'FinalSoak')
    return advance(inPhase(swap, 'FinalSoak'), because('FinalSoak', `Pool ${name} is drained.`), swap);
  const [held] = undrained(operation.quarantined, swap);
  if (held || occupied(nodes, snapshot).length > 0)
    return { do: 'stall', why: quarantine(swap, held && whatHolds(held)) };
  const why = because('DeletingPool', `Deleting pool ${blue.name}, which is empty.`);
  return { do: 'act', action: { verb: 'begin' }, why, becomes: inPhase(swap, 'Deleting'), gatedSince };
}

function quarantine({ operation: { pool, quarantined } }: Swap, cause = ''): Reason {
  const names = listNames(quarantined, quarantined.length);
  return because(
    'NodesQuarantined',
    `Pool ${pool} is kept until the quarantined ${names} can be drained. ${cause}`.trim(),
  );
}

function deleteBlue(swap: Swap): Step {
  const { blue, operation, snapshot } = swap;
  if (!blue) return advance(null, because('PoolUpgraded', `Pool ${swap.name} is now ${operation.green}.`), swap);
  const why = because('DeletingPool', `Deleting pool ${blue.name}, which is empty.`);
  if (blue.state === 'Deleting')
    return { do: 'wait', why, becomes: operation.phase === 'Deleting' ? undefined : inPhase(swap, 'Deleting') };
  const nodes = nodesIn(swap, blue);
  if (nodes.some((node) => !ownMarks(node).includes('leave')) || occupied(nodes, snapshot).length > 0) {
    const again = because('Draining', `Pool ${blue.name} is no longer empty, and is drained again.`);
    return advance(inPhase(swap, 'BatchSoak', { since: 0 }), again, swap);
  }
  const step = request(swap, { verb: 'deletePool', pool: blue }, why);
  return step.do === 'fail' ? { ...step, stays: true } : step;
}
