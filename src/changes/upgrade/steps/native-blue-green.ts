import { because } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { isOlder } from '../../../model/values/version.ts';
import { keyOf } from '../../../nodes/scheduling/objects.ts';
import type { Pool } from '../../../providers/contract.ts';
import type { Native } from '../types.ts';
import { occupied } from './batches.ts';
import { soak } from './blue-green.ts';
import { isBehind } from './goal.ts';
import { type BlueGreenSettings, blueGreenOf, ruleFor } from './settings.ts';
import { advance, explainProblem, nodesIn, poolNamed, request, type Scene, type Step, wasAccepted } from './step.ts';
import { awaitHealth, awaitNodes } from './waits.ts';

interface Watch extends Scene {
  readonly name: string;
  readonly pool: Pool;
  readonly operation: Native;
  readonly settings: BlueGreenSettings;
}

const enter = (phase: Native['phase'], { operation, now }: Watch): Native => ({ ...operation, phase, since: now });

/** The provider makes green and drains blue, and then waits. Sluice has it either delete blue or go back. */
export function supervise(name: string, operation: Native, scene: Scene): Step {
  const pool = poolNamed(scene, operation.pool);
  if (!pool) return advance(null, because('PoolUpgraded', `Pool ${operation.pool} is gone.`), scene);
  const rule = ruleFor(scene.request.spec, name);
  const settings = blueGreenOf(rule.strategy === 'NativeBlueGreen' ? rule.blueGreen : operation.settings);
  const watch = { ...scene, name, pool, operation, settings };
  const { nativeSwap: swap } = pool;
  if (swap?.phase === 'Deleting' && operation.phase !== 'Deleting')
    return advance(enter('Deleting', watch), deleting(name), scene);
  const isCalledOff = scene.request.target.intent !== 'Deliver' && operation.phase !== 'Deleting';
  if (isCalledOff || operation.phase === 'Returning') return takeBack(watch);
  if (swap?.phase === 'RollingBack') return overruled(watch);
  if (!swap || swap.isStopped) return startOrEnd(watch);
  if (swap.phase === 'Deleting') return { do: 'wait', why: deleting(name) };
  if (swap.phase === 'Soaking') return decideOnBlue(watch);
  const why =
    swap.phase === 'Provisioning'
      ? because('ProvisioningPool', `The provider is adding green nodes to pool ${name}.`)
      : because('Draining', `The provider is draining the blue nodes of pool ${name}.`);
  return { do: 'wait', why, becomes: operation.phase === swap.phase ? undefined : enter(swap.phase, watch) };
}

const deleting = (name: string) => because('DeletingPool', `The provider deletes the blue nodes of pool ${name}.`);

/** Whoever rolls it back at the provider has a reason, so it is not begun again before a retry. */
const overruled = ({ name }: Watch): Step => ({
  do: 'fail',
  becomes: null,
  why: because('ProviderFailed', `The upgrade of pool ${name} was rolled back at the provider.`),
});

function startOrEnd(watch: Watch): Step {
  const { pool, operation, settings, name } = watch;
  const { version } = operation;
  const why = because('ProvisioningPool', `Starting the provider's blue-green upgrade of pool ${name}.`);
  const ending = { do: 'wait', why: deleting(name) } as const;
  if (pool.state === 'Changing' || pool.state === 'Deleting')
    return operation.phase === 'Deleting' ? ending : { do: 'wait', why };
  const to = { version, batchSize: settings.drainBatchSize, batchSoakMs: settings.batchSoakMs };
  const call = { verb: 'startNative', pool, to } as const;
  if (pool.problem && wasAccepted(watch, call))
    return { do: 'fail', why: explainProblem(`Pool ${name}`, pool.problem) };
  if (pool.problem || pool.nativeSwap) return request(watch, call, why);
  if (isOlder(pool.version, version))
    return operation.phase === 'Provisioning' ? request(watch, call, why) : overruled(watch);
  if (nodesIn(watch, pool).some((node) => isBehind(node, version))) return ending;
  return advance(null, because('PoolUpgraded', `Pool ${name} is done.`), watch);
}

function decideOnBlue(watch: Watch): Step {
  const { pool, operation, name, snapshot } = watch;
  if (operation.phase === 'Deleting') return request(watch, { verb: 'completeNative', pool }, deleting(name));
  if (operation.phase !== 'FinalSoak')
    return advance(enter('FinalSoak', watch), because('FinalSoak', `Pool ${name} is drained.`), watch);
  const hold = soak(watch) ?? awaitHealth(watch);
  if (hold) return hold;
  const nodes = nodesIn(watch, pool);
  const blue = nodes.filter((node) => isBehind(node, operation.version));
  const green = nodes.filter((node) => !blue.includes(node));
  const unready = awaitNodes(green, watch);
  if (unready) return unready;
  // The provider gives up on a drain that a budget holds, and would delete those pods with their nodes.
  const held = occupied(blue, snapshot).map(keyOf);
  if (held.length > 0) {
    const message = `The provider has left pods on ${listNames(held, held.length)}. Blue is kept until they are moved.`;
    return { do: 'stall', why: because('NodesQuarantined', message) };
  }
  const becomes = enter('Deleting', watch);
  return { do: 'act', action: { verb: 'begin' }, why: deleting(name), becomes, gatedSince: operation.since };
}

function takeBack(watch: Watch): Step {
  const { pool, operation, name } = watch;
  const { nativeSwap: swap } = pool;
  const why = because('RollingBack', `The provider rolls pool ${name} back.`);
  if (operation.phase !== 'Returning') return advance(enter('Returning', watch), why, watch);
  if (!swap) return pool.state === 'Changing' ? { do: 'wait', why } : advance(null, why, watch);
  const call = { verb: 'rollBackNative', pool } as const;
  if (swap.phase !== 'RollingBack') return request(watch, call, why);
  if (!swap.isStopped) return { do: 'wait', why };
  return pool.problem && wasAccepted(watch, call)
    ? { do: 'fail', why: explainProblem(`Pool ${name} could not be rolled back`, pool.problem), stays: true }
    : request(watch, call, why);
}
