import { isReady } from '../../../../model/kubernetes/conditions.ts';
import { keyOf } from '../../../../model/kubernetes/schemas.ts';
import { because } from '../../../../model/reporting/reason.ts';
import { listNames } from '../../../../model/reporting/wording.ts';
import { nodesToMark, upgradeMarksOn } from '../../../../nodes/marks/decide/upgrade-marks.ts';
import type { Pool } from '../../../../providers/contract/pools.ts';
import { callProvider, explainProblem, nodesIn, transitionTo, type UpgradeStep, wasAccepted } from '../step.ts';
import type { BlueGreenOperation, BlueGreenPhase } from '../types.ts';
import { waitThenStall } from '../waits.ts';
import { deadlineOf, describeDrainWait, drainTimedOut, nextBatch, undrainedNodes } from './batches.ts';
import { type BlueGreenContext, closingMarks, inPhase, markStep, stallOnLocalData } from './blue-green.ts';

const rollbackPhases: readonly BlueGreenPhase[] = ['Returning', 'Evacuating', 'Discarding'];

export const isRollbackPhase = ({ phase }: BlueGreenOperation): boolean => rollbackPhases.includes(phase);

/** Open blue again, grow it if need be, drain green, delete it, and let blue scale again. */
export function rollbackStep(swap: BlueGreenContext): UpgradeStep {
  const { operation, blue, green, name } = swap;
  if (!isRollbackPhase(operation))
    return transitionTo(
      inPhase(swap, 'Returning', { quarantined: [] }),
      because('RollingBack', `Rolling pool ${name} back.`),
      swap,
    );
  if (!blue || blue.state === 'Deleting')
    return transitionTo(
      inPhase(swap, 'Deleting'),
      because('DeletingPool', `Pool ${operation.pool} is gone, so green stays.`),
      swap,
    );
  if (!green) return restore(swap, blue);
  const opening = markStep(
    nodesToMark(nodesIn(swap, blue), () => ({ marks: ['keep'] })),
    `Opening pool ${blue.name} again.`,
  );
  if (opening) return opening;
  if (green.state === 'Deleting') return { do: 'wait', why: because('DeletingPool', `Deleting pool ${green.name}.`) };
  return (operation.phase === 'Returning' ? grow(swap, blue, green) : undefined) ?? evacuate(swap, green);
}

function grow(swap: BlueGreenContext, blue: Pool, green: Pool): UpgradeStep | undefined {
  const why = because('GrowingPool', `Growing pool ${blue.name} to the ${green.size} nodes that ${green.name} has.`);
  const call = { verb: 'resizePool', pool: blue, size: green.size } as const;
  if (blue.size < green.size) return callProvider(swap, call, why);
  if (blue.size <= swap.operation.size && !wasAccepted(swap, call)) return undefined;
  if (blue.problem) return { do: 'fail', why: explainProblem(`Pool ${blue.name} could not be grown`, blue.problem) };
  if (nodesIn(swap, blue).filter(isReady).length >= blue.size) return undefined;
  return waitThenStall(swap.operation.since + swap.settings.provisionTimeoutMs, why, swap);
}

/** In batches as on the way there, for the load balancers' sake, but without soaks. */
function evacuate(swap: BlueGreenContext, green: Pool): UpgradeStep {
  const { operation, settings, snapshot, now } = swap;
  const nodes = nodesIn(swap, green);
  const closing = (each: BlueGreenOperation) => nodesToMark(nodes, (node) => ({ marks: closingMarks(node, each) }));
  const marks =
    operation.phase === 'Returning' ? undefined : markStep(closing(operation), `Cordoning pool ${green.name}.`);
  if (marks) return marks;
  const left = undrainedNodes(operation.batch, swap);
  const deadline = deadlineOf(operation, settings.drainTimeoutMs, swap);
  const isLate = now >= deadline;
  // Green may be what does the harm, so a node that is stuck holds up no other.
  const waiting = nodes.filter((node) => !upgradeMarksOn(node).includes('leave')).map(keyOf);
  const goesOn = waiting.length > 0 && (isLate || left.every(({ state }) => state === 'Blocked'));
  if (left[0] && !goesOn) {
    const why = drainTimedOut(left, settings, 'The rollback stops with both pools, and goes on with a retry.');
    if (isLate) return { do: 'fail', why, stays: true };
    return { do: 'wait', why: because('Draining', `Draining ${describeDrainWait(left[0])}`), wakeAt: deadline };
  }
  const next = left[0] && isLate ? waiting : nextBatch(nodes, operation, settings, snapshot);
  const batch = [...left.map(({ name }) => name), ...next];
  if (batch.length > 0) {
    const becomes = inPhase(swap, 'Evacuating', { batch });
    const why = because('Draining', `Draining ${listNames(batch, batch.length)}.`);
    return { do: 'act', action: { verb: 'mark', nodes: closing(becomes) }, why, becomes };
  }
  const hold = stallOnLocalData(swap, green);
  if (hold) return hold;
  const step = callProvider(
    swap,
    { verb: 'deletePool', pool: green },
    because('DeletingPool', `Deleting pool ${green.name}.`),
  );
  return operation.phase === 'Discarding' ? step : { ...step, becomes: inPhase(swap, 'Discarding') };
}

function restore(swap: BlueGreenContext, blue: Pool): UpgradeStep {
  const { autoscaling: bounds, failure } = swap.operation;
  // A clone that was accepted may not show yet, and must not be left behind.
  const cloning = callProvider(
    swap,
    { verb: 'clonePool', pool: blue, as: { ...swap.operation, name: swap.operation.green } },
    because('RollingBack', `Rolling pool ${swap.name} back.`),
  );
  if (swap.operation.phase === 'Returning' && cloning.do === 'wait' && cloning.why.reason === 'RollingBack')
    return cloning;
  const why = because('RollingBack', `Putting pool ${blue.name} back as it was.`);
  // Bounds that blue has by now stay. The request then only takes the record of the old ones away.
  const wanted = blue.autoscaling ?? bounds ?? blue.savedAutoscaling;
  if (wanted && (!blue.autoscaling || blue.savedAutoscaling))
    return callProvider(swap, { verb: 'setAutoscaling', pool: blue, bounds: wanted }, why);
  const marks = markStep(
    nodesToMark(nodesIn(swap, blue), () => ({ marks: [] })),
    why.message,
  );
  if (marks) return marks;
  if (!failure) return transitionTo(null, why, swap);
  return {
    do: 'fail',
    becomes: null,
    why: { ...failure, message: `${failure.message.replace(/\.?$/, '.')} Pool ${blue.name} is as it was.` },
  };
}
