import { z } from 'zod';
import { defaultBudget, type KarpenterBudget, mostBudgets } from '../../calendar/projections/karpenter.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { NodePool } from '../../providers/karpenter/objects.ts';
import { type ProjectionPatch, patchOf, undoOf } from './patches.ts';

const poolUndo = z.object({ added: z.array(z.string()) });

/** Returns a key that is equal for equal budgets. A program written in Go saves `20h` as `20h0m0s`. */
const keyOf = ({ nodes, schedule, duration, reasons = [] }: KarpenterBudget): string =>
  [nodes, schedule, duration?.replaceAll(/(?<=[hm])0[ms]/g, ''), ...reasons].join('|');

/** Returns the patch that replaces the budgets that Sluice added before with `wanted`, and keeps all others. */
export function nodePoolPatch(pool: NodePool, wanted: readonly KarpenterBudget[]): ProjectionPatch | undefined {
  const present = pool.spec?.disruption?.budgets ?? [defaultBudget];
  const recorded = undoOf(pool, poolUndo)?.added ?? [];
  const others = [...present];
  for (const key of recorded) {
    const index = others.findLastIndex((budget) => keyOf(budget) === key);
    if (index >= 0) others.splice(index, 1);
  }
  const added = wanted.map(keyOf);
  if (sameJson(recorded, added) && others.length + added.length === present.length) return undefined;
  const budgets = [...others, ...wanted];
  if (budgets.length > mostBudgets) {
    throw new Error(
      `the NodePool would have ${budgets.length} disruption budgets, and may have at most ${mostBudgets}`,
    );
  }
  return patchOf(pool, { disruption: { budgets } }, added.length > 0 ? { added } : undefined);
}
