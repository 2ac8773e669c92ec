import type { UpgradeSpec } from '../../spec/schema.ts';
import { poolRuleFor, poolSoaksMs, strategyOf } from '../../spec/settings.ts';
import type { DuePool } from '../versions.ts';

/** Returns how long the due pools will soak. The pools of one entry in `nodePools` go together, and the entries in turn. */
export function soaksAhead(spec: UpgradeSpec, due: readonly DuePool[]): number {
  const longestByEntry = new Map<number, number>();
  for (const { pool } of due) {
    const rule = poolRuleFor(spec, pool.logicalName);
    const ms = poolSoaksMs({ ...rule, strategy: strategyOf(spec, pool) }, () => pool.size);
    longestByEntry.set(rule.order, Math.max(ms, longestByEntry.get(rule.order) ?? 0));
  }
  return [...longestByEntry.values()].reduce((total, ms) => total + ms, 0);
}
