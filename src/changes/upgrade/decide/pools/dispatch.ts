import { because } from '../../../../model/reporting/reason.ts';
import { digestOfJson } from '../../../../model/values/digest.ts';
import type { Pool } from '../../../../providers/contract/pools.ts';
import { poolRuleFor } from '../../spec/settings.ts';
import { blockerIn, poolFindings } from '../preflight/pools.ts';
import { nodesIn, poolNamed, type UpgradeContext, type UpgradeStep } from '../step.ts';
import type { PoolOperation } from '../types.ts';
import type { DuePool } from '../versions.ts';
import { awaitHealth } from '../waits.ts';
import { currentSettingsOf } from './batches.ts';
import { blueGreenStep } from './blue-green.ts';
import { nativeBlueGreenStep } from './native-blue-green.ts';
import { isRollbackPhase, rollbackStep } from './rollback.ts';
import { rollingStep } from './rolling.ts';

/** The next step of a pool whose upgrade is under way. */
export function poolStep(name: string, operation: PoolOperation, scene: UpgradeContext): UpgradeStep {
  if (operation.strategy === 'Rolling') return rollingStep(operation, scene);
  if (operation.strategy === 'NativeBlueGreen') return nativeBlueGreenStep(name, operation, scene);
  const [blue, namesake] = [poolNamed(scene, operation.pool), poolNamed(scene, operation.green)];
  const green = namesake?.replaces === operation.pool ? namesake : undefined;
  const swap = {
    ...scene,
    name,
    operation,
    blue,
    green,
    settings: currentSettingsOf(name, operation, scene.request.spec),
  };
  const isCalledOff = scene.request.target.intent !== 'Deliver' && operation.phase !== 'Deleting';
  return isCalledOff || isRollbackPhase(operation) ? rollbackStep(swap) : blueGreenStep(swap);
}

/** The logical name with a few letters more. Each attempt has its own, since the last one's pool may linger. */
function greenName(
  { name, logicalName, naming: { longest, separator } }: Pool,
  { inventory, request, checkpoint }: UpgradeContext,
  due: DuePool,
): string {
  const suffixLength = longest < 10 ? 2 : 4;
  // Where a name says more than the logical one, as of its cluster, the clone's does too.
  const stem = name.includes(logicalName)
    ? name.slice(0, name.lastIndexOf(logicalName) + logicalName.length)
    : logicalName;
  for (let attempt = 0; ; attempt++) {
    const suffix = digestOfJson([request.id, name, due.version, due.image, checkpoint.effort, attempt]).slice(
      -suffixLength,
    );
    const candidate =
      stem.slice(0, longest - suffixLength - separator.length).replace(/[-_.]+$/, '') + separator + suffix;
    if (!inventory.pools.some((pool) => pool.name === candidate)) return candidate;
  }
}

function operationFor(due: DuePool, scene: UpgradeContext): PoolOperation {
  const { pool, version, image, impact } = due;
  const rule = poolRuleFor(scene.request.spec, pool.logicalName);
  const common = { pool: pool.name, version, image, impact };
  if (rule.strategy === 'NativeBlueGreen')
    return { ...common, strategy: rule.strategy, settings: rule.blueGreen, phase: 'Provisioning', since: scene.now };
  if (rule.strategy !== 'BlueGreen') return { ...common, strategy: 'Rolling' };
  // Left by an upgrade whose record has been lost. There must never be a second.
  const earlier = scene.inventory.pools.find(({ replaces, state }) => replaces === pool.name && state !== 'Deleting');
  return {
    ...common,
    strategy: 'BlueGreen',
    green: earlier?.name ?? greenName(pool, scene, due),
    size: Math.max(pool.size, nodesIn(scene, pool).length),
    autoscaling: pool.autoscaling ?? pool.savedAutoscaling ?? earlier?.autoscaling,
    settings: rule.blueGreen,
    phase: 'Provisioning',
    since: scene.now,
    batch: [],
    quarantined: [],
  };
}

/** The preflight of a pool is repeated here, since days may have passed since that of the cluster. */
export function beginPool(due: DuePool, scene: UpgradeContext): UpgradeStep {
  const { pool, version, image } = due;
  const { spec } = scene.request;
  // One that is already on its way to the target is only watched.
  const isUnderWay =
    pool.version === version && image === undefined && poolRuleFor(spec, pool.logicalName).strategy !== 'BlueGreen';
  if (pool.state === 'Changing' && !isUnderWay)
    return {
      do: 'wait',
      why: because('ProviderBusy', `The provider is changing pool ${pool.name}. A pool has one upgrade at a time.`),
    };
  const blocker = blockerIn(poolFindings([due], spec, scene), spec);
  if (blocker) return { do: 'stall', why: blocker };
  const why = because('StartingPool', `Starting on pool ${pool.logicalName}.`);
  const gatedSince = scene.checkpoint.settledAt;
  return (
    awaitHealth(scene) ?? { do: 'act', action: { verb: 'begin' }, why, becomes: operationFor(due, scene), gatedSince }
  );
}

/** The due pools whose entry has its turn. A pool that only waits for a quarantined node holds no other. */
export function poolsToBegin(
  due: readonly DuePool[],
  running: ReadonlyMap<string, UpgradeStep>,
  { request: { spec } }: UpgradeContext,
): DuePool[] {
  const turnOf = (name: string): number => poolRuleFor(spec, name).turn;
  const waiting = due.filter(({ pool }) => !running.has(pool.logicalName));
  const holding = [...running].flatMap(([name, step]) => (step.do === 'stall' ? [] : name));
  const turn = Math.min(...[...holding, ...waiting.map(({ pool }) => pool.logicalName)].map(turnOf));
  return waiting.filter(({ pool }) => turnOf(pool.logicalName) === turn);
}
