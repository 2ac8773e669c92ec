import type { Reason } from '../../model/reporting/reason.ts';
import { conditionsFor } from '../../model/resources/conditions.ts';
import { type Source, type SourceStatus, sourceType } from '../../model/resources/source.ts';
import { sameJson } from '../../model/values/digest.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { Runtime } from '../runtime/runtime.ts';

/**
 * Sets fields of a Source's status, and writes only if that changes anything. Returns the Source as it is then, or
 * undefined if it has been deleted.
 */
export const updateSourceStatus = (
  { store }: Pick<Runtime, 'store'>,
  { metadata: { name, uid } }: Source,
  fields: SourceStatus,
): Promise<Source | undefined> =>
  retryOnConflict(async () => {
    const current = await store.get(sourceType, name);
    if (current?.metadata.uid !== uid) return undefined;
    const status = { ...current.status, ...fields };
    return sameJson(current.status, status) ? current : store.updateStatus(current, status);
  });

/** Returns the fields that say how the last read of `source` ended. */
export function outcomeFields(source: Source, why: Reason, now: number): SourceStatus {
  const isReady = why.reason === 'Applied';
  return {
    state: isReady ? 'Ready' : 'Failing',
    ...why,
    ...conditionsFor(source, isReady ? 'Ready' : 'Stalled', why, now),
  };
}
