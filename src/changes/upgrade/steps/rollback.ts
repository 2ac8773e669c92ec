import { because } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { isReady, keyOf } from '../../../nodes/scheduling/objects.ts';
import type { Pool } from '../../../providers/contract.ts';
import type { BlueGreen, Phase } from '../types.ts';
import { deadlineOf, drainTimedOut, nextBatch, undrained, whatHolds } from './batches.ts';
import { closingMarks, inPhase, keepData, marking, type Swap } from './blue-green.ts';
import { ownMarks, unmarked } from './marks.ts';
import { advance, explainProblem, nodesIn, request, type Step, wasAccepted } from './step.ts';
import { waitThenStall } from './waits.ts';

const backward: readonly Phase[] = ['Returning', 'Evacuating', 'Discarding'];

export const isGoingBack = ({ phase }: BlueGreen): boolean => backward.includes(phase);

/** Open blue again, grow it if need be, drain green, delete it, and let blue scale again. */
export function swapBack(swap: Swap): Step {
  const { operation, blue, green, name } = swap;
  if (!isGoingBack(operation))
    return advance(
      inPhase(swap, 'Returning', { quarantined: [] }),
      because('RollingBack', `Rolling pool ${name} back.`),
      swap,
    );
  if (!blue || blue.state === 'Deleting')
    return advance(
      inPhase(swap, 'Deleting'),
      because('DeletingPool', `Pool ${operation.pool} is gone, so green stays.`),
      swap,
    );
  if (!green) return restore(swap, blue);
  const opening = marking(
    unmarked(nodesIn(swap, blue), () => ({ marks: ['keep'] })),
    `Opening pool ${blue.name} again.`,
  );
  if (opening) return opening;
  if (green.state === 'Deleting') return { do: 'wait', why: because('DeletingPool', `Deleting pool ${green.name}.`) };
  return (operation.phase === 'Returning' ? grow(swap, blue, green) : undefined) ?? evacuate(swap, green);
}

function grow(swap: Swap, blue: Pool, green: Pool): Step | undefined {
  const why = because('GrowingPool', `Growing pool ${blue.name} to the ${green.size} nodes that ${green.name} has.`);
  const call = { verb: 'resizePool', pool: blue, size: green.size } as const;
  if (blue.size < green.size) return request(swap, call, why);
  if (blue.size <= swap.operation.size && !wasAccepted(swap, call)) return undefined;
  if (blue.problem) return { do: 'fail', why: explainProblem(`Pool ${blue.name} could not be grown`, blue.problem) };
  if (nodesIn(swap, blue).filter(isReady).length >= blue.size) return undefined;
  return waitThenStall(swap.operation.since + swap.settings.provisionTimeoutMs, why, swap);
}

/** In batches as on the way there, for the load balancers' sake, but without soaks. */
function evacuate(swap: Swap, green: Pool): Step {
  const { operation, settings, snapshot, now } = swap;
  const nodes = nodesIn(swap, green);
  const closing = (each: BlueGreen) => unmarked(nodes, (node) => ({ marks: closingMarks(node, each) }));
  const marks =
    operation.phase === 'Returning' ? undefined : marking(closing(operation), `Cordoning pool ${green.name}.`);
  if (marks) return marks;
  const left = undrained(operation.batch, swap);
  const deadline = deadlineOf(operation, settings.drainTimeoutMs, swap);
  const isLate = now >= deadline;
  // Green may be what does the harm, so a node that is stuck holds up no other.
  const waiting = nodes.filter((node) => !ownMarks(node).includes('leave')).map(keyOf);
  const goesOn = waiting.length > 0 && (isLate || left.every(({ state }) => state === 'Blocked'));
  if (left[0] && !goesOn) {
    const why = drainTimedOut(left, settings, 'The rollback stops with both pools, and goes on with a retry.');
    if (isLate) return { do: 'fail', why, stays: true };
    return { do: 'wait', why: because('Draining', `Draining ${whatHolds(left[0])}`), wakeAt: deadline };
  }
  const next = left[0] && isLate ? waiting : nextBatch(nodes, operation, settings, snapshot);
  const batch = [...left.map(({ name }) => name), ...next];
  if (batch.length > 0) {
    const becomes = inPhase(swap, 'Evacuating', { batch });
    const why = because('Draining', `Draining ${listNames(batch, batch.length)}.`);
    return { do: 'act', action: { verb: 'mark', nodes: closing(becomes) }, why, becomes };
  }
  const hold = keepData(swap, green);
  if (hold) return hold;
  const step = request(
    swap,
    { verb: 'deletePool', pool: green },
    because('DeletingPool', `Deleting pool ${green.name}.`),
  );
  return operation.phase === 'Discarding' ? step : { ...step, becomes: inPhase(swap, 'Discarding') };
}

function restore(swap: Swap, blue: Pool): Step {
  const { autoscaling: bounds, failure } = swap.operation;
  // A clone that was accepted may not show yet, and must not be left behind.
  const cloning = request(
    swap,
    { verb: 'clonePool', pool: blue, as: { ...swap.operation, name: swap.operation.green } },
    because('RollingBack', `Rolling pool ${swap.name} back.`),
  );
  if (swap.operation.phase === 'Returning' && cloning.do === 'wait' && cloning.why.reason === 'RollingBack')
    return cloning;
  const why = because('RollingBack', `Putting pool ${blue.name} back as it was.`);
  // Bounds that blue has by now stay. The request then only takes the record of the old ones away.
  const wanted = blue.autoscaling ?? bounds ?? blue.frozenAutoscaling;
  if (wanted && (!blue.autoscaling || blue.frozenAutoscaling))
    return request(swap, { verb: 'setAutoscaling', pool: blue, bounds: wanted }, why);
  const marks = marking(
    unmarked(nodesIn(swap, blue), () => ({ marks: [] })),
    why.message,
  );
  if (marks) return marks;
  if (!failure) return advance(null, why, swap);
  return {
    do: 'fail',
    becomes: null,
    why: { ...failure, message: `${failure.message.replace(/\.?$/, '.')} Pool ${blue.name} is as it was.` },
  };
}
