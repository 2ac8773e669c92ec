import { parseChangeId } from '../../changes/kind.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import { NotFound } from '../../model/reporting/errors.ts';
import { reasonOf } from '../../model/reporting/reason.ts';
import type { HistoryReport } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Returns revisions and audit events. A change's events remain after the change is deleted. */
export async function history(
  { store, kinds }: Runtime,
  { change, limit }: { change?: ChangeId; limit: number },
): Promise<HistoryReport> {
  if (change !== undefined) parseChangeId(kinds, change);
  const revisions = (await store.list(rolloutType))
    .filter(({ spec }) => change === undefined || spec.change === change)
    .map((rollout) => {
      const { change, revision, scope, summary, commit } = rollout.spec;
      const created = rollout.metadata.creationTimestamp;
      return {
        change,
        revision,
        scope,
        summary,
        commit,
        state: stateOf(rollout),
        ...reasonOf(rollout.status),
        created,
      };
    })
    .sort((a, b) => a.change.localeCompare(b.change) || a.revision - b.revision);
  const events = await store.audit.list({ object: change, limit });
  if (change !== undefined && revisions.length + events.length === 0)
    throw new NotFound(`there is no history for ${change}; to see all history: sluice history`);
  return { revisions, events };
}
