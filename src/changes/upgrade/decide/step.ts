import type { Node } from '../../../model/kubernetes/schemas.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import type { DrainPlan } from '../../../nodes/drain/decide/types.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import type { ProviderProblem } from '../../../providers/contract/operations.ts';
import type { Pool } from '../../../providers/contract/pools.ts';
import type { Inventory } from '../../../providers/contract/provider.ts';
import type { UnhealthyWorkload } from './health.ts';
import type { PoolOperation, ProviderCall, UpgradeAction, UpgradeCheckpoint, UpgradeRequest } from './types.ts';
import { nodesOfPool } from './versions.ts';

/** What a pool, or the control plane, calls for next. `becomes` replaces a pool's operation, and null ends it. */
export type UpgradeStep = { readonly becomes?: PoolOperation | null; readonly why: Reason } & (
  | {
      readonly do: 'act';
      readonly action: UpgradeAction;
      /** Gates must have passed since then. */
      readonly gatedSince?: number;
      /** It only cleans up, and so goes on through a pause. */
      readonly finishes?: boolean;
    }
  | { readonly do: 'wait'; readonly wakeAt?: number; readonly soak?: string }
  | { readonly do: 'stall'; readonly wakeAt?: number }
  | { readonly do: 'fail'; readonly stays?: boolean }
);

/** All that a step is decided on. */
export interface UpgradeContext {
  readonly request: UpgradeRequest;
  readonly checkpoint: UpgradeCheckpoint;
  readonly inventory: Inventory;
  readonly snapshot: Snapshot;
  readonly ailments: readonly UnhealthyWorkload[];
  /** For the batches of all pools together, since they share budgets. */
  readonly drain?: DrainPlan;
  readonly activeSince: number;
  readonly now: number;
}

export const poolNamed = ({ inventory }: Pick<UpgradeContext, 'inventory'>, name: string): Pool | undefined =>
  inventory.pools.find((pool) => pool.name === name);

export const nodesIn = ({ snapshot }: Pick<UpgradeContext, 'snapshot'>, pool: Pool | undefined): Node[] =>
  pool ? nodesOfPool(pool, snapshot.nodes).sort((a, b) => a.metadata.name.localeCompare(b.metadata.name)) : [];

/** Stored by itself, so that the time at which it happened outlasts an action that is declined. */
export const transitionTo = (
  becomes: PoolOperation | null,
  why: Reason,
  { now }: Pick<UpgradeContext, 'now'>,
): UpgradeStep => ({
  do: 'wait',
  becomes,
  why,
  wakeAt: now,
});

export const explainProblem = (subject: string, { kind, message }: ProviderProblem): Reason =>
  kind === 'Capacity'
    ? because('NoCapacity', `${subject}: ${message}`)
    : because('ProviderFailed', `${subject}: ${message}`);

/** A provider may take a moment to show what it has accepted. */
const showsWithinMs = 10_000;
const mostAcceptances = 4;

function callKeyOf(call: ProviderCall): string {
  if (call.verb === 'upgradeControlPlane') return `${call.verb} ${call.version}`;
  if (call.verb === 'upgradePool') return `${call.verb} ${call.pool.name} ${call.to.version}`;
  if (call.verb === 'setAutoscaling') return `${call.verb} ${call.pool.name} ${call.bounds ? 'on' : 'off'}`;
  return `${call.verb} ${call.pool.name}`;
}

export const wasAccepted = ({ checkpoint }: Pick<UpgradeContext, 'checkpoint'>, call: ProviderCall): boolean =>
  checkpoint.asks[callKeyOf(call)]?.accepted !== undefined;

/** Asks the provider for something that it does not show yet, unless it has to be given time or has refused. */
export function callProvider(
  { checkpoint, now }: Pick<UpgradeContext, 'checkpoint' | 'now'>,
  call: ProviderCall,
  why: Reason,
): UpgradeStep {
  const ask = callKeyOf(call);
  const { accepted, busy, rejected } = checkpoint.asks[ask] ?? {};
  const subject = why.message.replace(/\.$/, ' failed');
  if (rejected) return { do: 'fail', why: explainProblem(subject, rejected) };
  if (busy && now < busy.until)
    return {
      do: 'wait',
      why: because('ProviderBusy', `The provider is busy, and is asked again: ${busy.message}`),
      wakeAt: busy.until,
    };
  if (accepted && now < accepted.at + showsWithinMs) return { do: 'wait', why, wakeAt: accepted.at + showsWithinMs };
  if (accepted && accepted.count >= mostAcceptances) {
    const message = `it was accepted ${accepted.count} times, and something keeps undoing it`;
    return { do: 'fail', why: explainProblem(subject, { kind: 'Other', message }) };
  }
  return { do: 'act', action: { ...call, ask }, why };
}
