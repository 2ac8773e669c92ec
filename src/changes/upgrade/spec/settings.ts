import { type Amount, resolveAmount } from '../../../model/values/amount.ts';
import { parseDuration } from '../../../model/values/duration.ts';
import { karpenterPrefix } from '../../../model/values/pool-name.ts';
import type { Pool, Strategy } from '../../../providers/contract/pools.ts';
import { type BlueGreenSpec, blueGreenDefaults, driftDefaults, type PoolRule, type UpgradeSpec } from './schema.ts';

export interface BlueGreenSettings {
  readonly drainBatchSize: Amount;
  readonly drainTimeoutMs: number;
  readonly batchSoakMs: number;
  readonly finalSoakMs: number;
  readonly provisionTimeoutMs: number;
  /** The limit is zero unless nodes may be quarantined. */
  readonly maxBlockedNodes: Amount;
}

export function blueGreenOf(given: BlueGreenSpec = {}): BlueGreenSettings {
  const length = (field: 'drainTimeout' | 'batchSoak' | 'finalSoak' | 'provisionTimeout') =>
    parseDuration(given[field] ?? blueGreenDefaults[field]);
  const quarantines = given.undrainableNodeBehavior === 'Quarantine';
  return {
    drainBatchSize: given.drainBatchSize ?? blueGreenDefaults.drainBatchSize,
    drainTimeoutMs: length('drainTimeout'),
    batchSoakMs: length('batchSoak'),
    finalSoakMs: length('finalSoak'),
    provisionTimeoutMs: length('provisionTimeout'),
    maxBlockedNodes: quarantines ? (given.maxBlockedNodes ?? blueGreenDefaults.maxBlockedNodes) : 0,
  };
}

export const batchSizeOf = ({ drainBatchSize }: Pick<BlueGreenSettings, 'drainBatchSize'>, poolSize: number): number =>
  Math.max(1, resolveAmount(drainBatchSize, poolSize, Math.ceil));

/** Returns the length of all soaks together, which is the least time for which both pools exist. */
export const totalSoakMs = (
  settings: Pick<BlueGreenSettings, 'drainBatchSize' | 'batchSoakMs' | 'finalSoakMs'>,
  poolSize: number,
): number => Math.ceil(poolSize / batchSizeOf(settings, poolSize)) * settings.batchSoakMs + settings.finalSoakMs;

export interface DriftSettings {
  readonly batchSize: Amount;
  readonly batchSoakMs: number;
  readonly batchTimeoutMs: number;
}

export const driftOf = ({ drift: given }: PoolRule): DriftSettings => ({
  batchSize: given?.batchSize ?? driftDefaults.batchSize,
  batchSoakMs: parseDuration(given?.batchSoak ?? driftDefaults.batchSoak),
  batchTimeoutMs: parseDuration(given?.batchTimeout ?? driftDefaults.batchTimeout),
});

/** Returns how long one pool soaks under an entry of `nodePools`. `sizeOf` gives the pool's size, given that of a batch. */
export function poolSoaksMs(rule: PoolRule, sizeOf: (batchSize: Amount) => number): number {
  if (!rule.strategy || rule.strategy === 'Rolling') return 0;
  const { batchSize, batchSoakMs } = driftOf(rule);
  const settings =
    rule.strategy === 'Drift'
      ? { drainBatchSize: batchSize, batchSoakMs, finalSoakMs: 0 }
      : blueGreenOf(rule.blueGreen);
  return totalSoakMs(settings, sizeOf(settings.drainBatchSize));
}

/**
 * Returns the entry of `nodePools` that applies to a pool, with its index. A pool that no entry matches goes last. An
 * entry without names matches Karpenter's pools only if its strategy is Drift or unset, and with Drift no others.
 */
export function poolRuleFor({ nodePools = [] }: UpgradeSpec, logicalName: string): PoolRule & { order: number } {
  const isKarpenters = logicalName.startsWith(karpenterPrefix);
  const order = nodePools.findIndex(
    ({ names, strategy }) => names?.includes(logicalName) ?? (!strategy || (strategy === 'Drift') === isKarpenters),
  );
  return order < 0 ? { order: nodePools.length } : { ...nodePools[order], order };
}

export const strategyOf = (spec: UpgradeSpec, pool: Pool): Strategy =>
  poolRuleFor(spec, pool.logicalName).strategy ?? pool.strategies[0];
