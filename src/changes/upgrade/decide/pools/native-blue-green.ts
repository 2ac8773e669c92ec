import { keyOf } from '../../../../model/kubernetes/schemas.ts';
import { because } from '../../../../model/reporting/reason.ts';
import { listNames } from '../../../../model/reporting/wording.ts';
import { isOlder } from '../../../../model/values/version.ts';
import type { Pool } from '../../../../providers/contract/pools.ts';
import { type BlueGreenSettings, blueGreenOf, poolRuleFor } from '../../spec/settings.ts';
import {
  callProvider,
  explainProblem,
  nodesIn,
  poolNamed,
  transitionTo,
  type UpgradeContext,
  type UpgradeStep,
  wasAccepted,
} from '../step.ts';
import type { NativeOperation } from '../types.ts';
import { hasOlderKubelet } from '../versions.ts';
import { awaitHealth, awaitNodes } from '../waits.ts';
import { occupiedNodes } from './batches.ts';
import { soakStep } from './blue-green.ts';

interface NativeContext extends UpgradeContext {
  readonly name: string;
  readonly pool: Pool;
  readonly operation: NativeOperation;
  readonly settings: BlueGreenSettings;
}

const enter = (phase: NativeOperation['phase'], { operation, now }: NativeContext): NativeOperation => ({
  ...operation,
  phase,
  since: now,
});

/** The provider makes green and drains blue, and then waits. Sluice has it either delete blue or go back. */
export function nativeBlueGreenStep(name: string, operation: NativeOperation, scene: UpgradeContext): UpgradeStep {
  const pool = poolNamed(scene, operation.pool);
  if (!pool) return transitionTo(null, because('PoolUpgraded', `Pool ${operation.pool} is gone.`), scene);
  const rule = poolRuleFor(scene.request.spec, name);
  const settings = blueGreenOf(rule.strategy === 'NativeBlueGreen' ? rule.blueGreen : operation.settings);
  const watch = { ...scene, name, pool, operation, settings };
  const { nativeStatus: swap } = pool;
  if (swap?.phase === 'Deleting' && operation.phase !== 'Deleting')
    return transitionTo(enter('Deleting', watch), deletionReason(name), scene);
  const isCalledOff = scene.request.target.intent !== 'Deliver' && operation.phase !== 'Deleting';
  if (isCalledOff || operation.phase === 'Returning') return rollBack(watch);
  if (swap?.phase === 'RollingBack') return failAfterProviderRollback(watch);
  if (!swap || swap.isStopped) return startOrEnd(watch);
  if (swap.phase === 'Deleting') return { do: 'wait', why: deletionReason(name) };
  if (swap.phase === 'Soaking') return decideOnBlue(watch);
  const why =
    swap.phase === 'Provisioning'
      ? because('ProvisioningPool', `The provider is adding green nodes to pool ${name}.`)
      : because('Draining', `The provider is draining the blue nodes of pool ${name}.`);
  return { do: 'wait', why, becomes: operation.phase === swap.phase ? undefined : enter(swap.phase, watch) };
}

const deletionReason = (name: string) =>
  because('DeletingPool', `The provider deletes the blue nodes of pool ${name}.`);

/** Whoever rolls it back at the provider has a reason, so it is not begun again before a retry. */
const failAfterProviderRollback = ({ name }: NativeContext): UpgradeStep => ({
  do: 'fail',
  becomes: null,
  why: because('ProviderFailed', `The upgrade of pool ${name} was rolled back at the provider.`),
});

function startOrEnd(watch: NativeContext): UpgradeStep {
  const { pool, operation, settings, name } = watch;
  const { version } = operation;
  const why = because('ProvisioningPool', `Starting the provider's blue-green upgrade of pool ${name}.`);
  const ending = { do: 'wait', why: deletionReason(name) } as const;
  if (pool.state === 'Changing' || pool.state === 'Deleting')
    return operation.phase === 'Deleting' ? ending : { do: 'wait', why };
  const to = { version, batchSize: settings.drainBatchSize, batchSoakMs: settings.batchSoakMs };
  const call = { verb: 'startNative', pool, to } as const;
  if (pool.problem && wasAccepted(watch, call))
    return { do: 'fail', why: explainProblem(`Pool ${name}`, pool.problem) };
  if (pool.problem || pool.nativeStatus) return callProvider(watch, call, why);
  if (isOlder(pool.version, version))
    return operation.phase === 'Provisioning' ? callProvider(watch, call, why) : failAfterProviderRollback(watch);
  if (nodesIn(watch, pool).some((node) => hasOlderKubelet(node, version))) return ending;
  return transitionTo(null, because('PoolUpgraded', `Pool ${name} is done.`), watch);
}

function decideOnBlue(watch: NativeContext): UpgradeStep {
  const { pool, operation, name, snapshot } = watch;
  if (operation.phase === 'Deleting')
    return callProvider(watch, { verb: 'completeNative', pool }, deletionReason(name));
  if (operation.phase !== 'FinalSoak')
    return transitionTo(enter('FinalSoak', watch), because('FinalSoak', `Pool ${name} is drained.`), watch);
  const hold = soakStep(watch) ?? awaitHealth(watch);
  if (hold) return hold;
  const nodes = nodesIn(watch, pool);
  const blue = nodes.filter((node) => hasOlderKubelet(node, operation.version));
  const green = nodes.filter((node) => !blue.includes(node));
  const unready = awaitNodes(green, watch);
  if (unready) return unready;
  // The provider gives up on a drain that a budget holds, and would delete those pods with their nodes.
  const held = occupiedNodes(blue, snapshot).map(keyOf);
  if (held.length > 0) {
    const message = `The provider has left pods on ${listNames(held, held.length)}. Blue is kept until they are moved.`;
    return { do: 'stall', why: because('NodesQuarantined', message) };
  }
  const becomes = enter('Deleting', watch);
  return { do: 'act', action: { verb: 'begin' }, why: deletionReason(name), becomes, gatedSince: operation.since };
}

function rollBack(watch: NativeContext): UpgradeStep {
  const { pool, operation, name } = watch;
  const { nativeStatus: swap } = pool;
  const why = because('RollingBack', `The provider rolls pool ${name} back.`);
  if (operation.phase !== 'Returning') return transitionTo(enter('Returning', watch), why, watch);
  if (!swap) return pool.state === 'Changing' ? { do: 'wait', why } : transitionTo(null, why, watch);
  const call = { verb: 'rollBackNative', pool } as const;
  if (swap.phase !== 'RollingBack') return callProvider(watch, call, why);
  if (!swap.isStopped) return { do: 'wait', why };
  return pool.problem && wasAccepted(watch, call)
    ? { do: 'fail', why: explainProblem(`Pool ${name} could not be rolled back`, pool.problem), stays: true }
    : callProvider(watch, call, why);
}
