import { parseChangeId } from '../changes/kind.ts';
import { stateOf } from '../engine/ledger.ts';
import type { ChangeId } from '../model/change.ts';
import { NotFound } from '../model/errors.ts';
import { reasonOf } from '../model/reason.ts';
import type { HistoryReport } from '../model/report.ts';
import { rolloutType } from '../model/rollout.ts';
import type { Runtime } from './runtime.ts';

/** Revisions and the audit log. The log of a change outlives the change. */
export async function history(
  { store, kinds }: Runtime,
  { change, limit }: { change?: ChangeId; limit: number },
): Promise<HistoryReport> {
  if (change !== undefined) parseChangeId(kinds, change);
  const revisions = (await store.list(rolloutType))
    .filter(({ spec }) => change === undefined || spec.change === change)
    .map((rollout) => {
      const { change, revision, scope, summary } = rollout.spec;
      const created = rollout.metadata.creationTimestamp;
      return { change, revision, scope, summary, state: stateOf(rollout), ...reasonOf(rollout.status), created };
    })
    .sort((a, b) => a.change.localeCompare(b.change) || a.revision - b.revision);
  const events = await store.audit.list({ object: change, limit });
  if (change !== undefined && revisions.length + events.length === 0)
    throw new NotFound(`there is no record of ${change}`);
  return { revisions, events };
}
