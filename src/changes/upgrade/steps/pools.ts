import { because } from '../../../model/reporting/reason.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import type { Pool } from '../../../providers/contract.ts';
import { blockerIn, poolFindings } from '../preflight/pools.ts';
import type { Operation } from '../types.ts';
import { settingsOf } from './batches.ts';
import { swapForward } from './blue-green.ts';
import type { Due } from './goal.ts';
import { supervise } from './native-blue-green.ts';
import { isGoingBack, swapBack } from './rollback.ts';
import { roll } from './rolling.ts';
import { ruleFor } from './settings.ts';
import { nodesIn, poolNamed, type Scene, type Step } from './step.ts';
import { awaitHealth } from './waits.ts';

/** The next step of a pool whose upgrade is under way. */
export function stepOf(name: string, operation: Operation, scene: Scene): Step {
  if (operation.strategy === 'Rolling') return roll(operation, scene);
  if (operation.strategy === 'NativeBlueGreen') return supervise(name, operation, scene);
  const [blue, namesake] = [poolNamed(scene, operation.pool), poolNamed(scene, operation.green)];
  const green = namesake?.replaces === operation.pool ? namesake : undefined;
  const swap = { ...scene, name, operation, blue, green, settings: settingsOf(name, operation, scene.request.spec) };
  const isCalledOff = scene.request.target.intent !== 'Deliver' && operation.phase !== 'Deleting';
  return isCalledOff || isGoingBack(operation) ? swapBack(swap) : swapForward(swap);
}

/** The logical name with a few letters more. Each attempt has its own, since the last one's pool may linger. */
function greenName(
  { name, logicalName, naming: { longest, separator } }: Pool,
  { inventory, request, checkpoint }: Scene,
  due: Due,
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

function operationFor(due: Due, scene: Scene): Operation {
  const { pool, version, image, impact } = due;
  const rule = ruleFor(scene.request.spec, pool.logicalName);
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
    autoscaling: pool.autoscaling ?? pool.frozenAutoscaling ?? earlier?.autoscaling,
    settings: rule.blueGreen,
    phase: 'Provisioning',
    since: scene.now,
    batch: [],
    quarantined: [],
  };
}

/** The preflight of a pool is repeated here, since days may have passed since that of the cluster. */
export function begin(due: Due, scene: Scene): Step {
  const { pool, version, image } = due;
  const { spec } = scene.request;
  // One that is already on its way to the target is only watched.
  const isUnderWay =
    pool.version === version && image === undefined && ruleFor(spec, pool.logicalName).strategy !== 'BlueGreen';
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
  due: readonly Due[],
  running: ReadonlyMap<string, Step>,
  { request: { spec } }: Scene,
): Due[] {
  const turnOf = (name: string): number => ruleFor(spec, name).turn;
  const waiting = due.filter(({ pool }) => !running.has(pool.logicalName));
  const holding = [...running].flatMap(([name, step]) => (step.do === 'stall' ? [] : name));
  const turn = Math.min(...[...holding, ...waiting.map(({ pool }) => pool.logicalName)].map(turnOf));
  return waiting.filter(({ pool }) => turnOf(pool.logicalName) === turn);
}
