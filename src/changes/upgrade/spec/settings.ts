import { type Amount, resolveAmount } from '../../../model/values/amount.ts';
import { parseDuration } from '../../../model/values/duration.ts';
import { type BlueGreenSpec, blueGreenDefaults, type PoolRule, type UpgradeSpec } from './schema.ts';

export interface BlueGreenSettings {
  readonly drainBatchSize: Amount;
  readonly drainTimeoutMs: number;
  readonly batchSoakMs: number;
  readonly finalSoakMs: number;
  readonly provisionTimeoutMs: number;
  /** Zero unless nodes may be quarantined. */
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

export const batchSizeOf = ({ drainBatchSize }: BlueGreenSettings, poolSize: number): number =>
  Math.max(1, resolveAmount(drainBatchSize, poolSize, Math.ceil));

/** How long both pools exist at the least. */
export const totalSoakMs = (settings: BlueGreenSettings, poolSize: number): number =>
  Math.ceil(poolSize / batchSizeOf(settings, poolSize)) * settings.batchSoakMs + settings.finalSoakMs;

/** The entry that applies to a pool, and its place in the order. A pool that none names rolls, after all the others. */
export function poolRuleFor({ nodePools = [] }: UpgradeSpec, logicalName: string): PoolRule & { turn: number } {
  const turn = nodePools.findIndex(({ names }) => names?.includes(logicalName) ?? true);
  return turn < 0 ? { turn: nodePools.length } : { ...nodePools[turn], turn };
}
