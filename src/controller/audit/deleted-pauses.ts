import type { AuditEvent } from '../../model/reporting/report.ts';
import { pauseType } from '../../model/resources/pause.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import { unknownActor } from '../../store/audited-controls.ts';
import { Conflict, type Store } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';

/** How many of the newest pauses are checked. */
const limit = 50;

const endingActions = ['ResumedAll', 'Deleted'];

/**
 * Records the end of each Pause that another tool has deleted. Nothing is left of such a Pause but its start in the
 * audit log, so this looks for starts that have no end. Only the leader may call it, one call at a time.
 */
export async function recordDeletedPauses(store: Store, clock: Clock): Promise<void> {
  const starts = await store.audit.list({ action: 'PausedAll', limit });
  for (const object of new Set(starts.map((event) => event.object))) {
    const read = async (): Promise<AuditEvent[]> =>
      (await store.audit.list({ object, limit })).filter(({ action }) =>
        ['PausedAll', ...endingActions].includes(action),
      );
    const events = await read();
    const exists = (await store.get(pauseType, object.slice('pause/'.length))) !== undefined;
    // Sluice appends its own event before it deletes a Pause, which it may have done since the first read.
    if (!sameJson(events, await read())) throw new Conflict(`${object} has changed since it was read`);
    for (const time of missingEnds(events, exists ? undefined : clock.now())) {
      const reason = 'The Pause was deleted outside Sluice, at this time or earlier.';
      await store.audit.append({ time: toTimestamp(time), actor: unknownActor, action: 'ResumedAll', object, reason });
    }
  }
}

/** Returns, for each start without an end, the time by which the pause had ended. */
const missingEnds = (events: readonly AuditEvent[], goneAt: number | undefined): number[] =>
  events.flatMap(({ action, time }, index) => {
    const [start, next] = [Date.parse(time), events[index + 1]];
    if (action !== 'PausedAll' || (next && next.action !== 'PausedAll')) return [];
    // The end must sort between the two starts, or it would be found missing again.
    if (next) return Date.parse(next.time) - 1 > start ? Date.parse(next.time) - 1 : [];
    return goneAt === undefined ? [] : Math.max(goneAt, start + 1);
  });
