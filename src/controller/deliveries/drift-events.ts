// What the audit log says when the drift on a cluster changes.

import type { DeliveryContext } from '../../engine/delivery/context.ts';
import type { AuditEntry } from '../../model/reporting/report.ts';
import { listNames } from '../../model/reporting/wording.ts';
import type { DeliveryStatus } from '../../model/resources/delivery.ts';

/** Returns one event for the drift that is new, and one for the drift that is gone. */
export function driftEvents(context: DeliveryContext, after: DeliveryStatus): AuditEntry[] {
  const { status: before, cluster, placement } = context;
  const [was, is] = [before.drift ?? [], after.drift ?? []];
  const subject = {
    object: placement.scopeState.change,
    cluster: cluster.member.name,
    stage: after.stage,
    revision: after.applied,
  };
  const found = is.filter(({ object, how }) => !was.some((old) => old.object === object && old.how === how));
  const gone = was.map(({ object }) => object).filter((object) => !is.some((each) => each.object === object));
  const events: AuditEntry[] = [];
  if (found.length > 0) {
    const reason = `${found.map(({ object, how }) => `${object} was ${how}`).join('; ')}.`;
    events.push({ action: 'DriftDetected', ...subject, reason });
  }
  if (gone.length > 0 && after.wanted?.intent !== 'Withdraw') {
    const names = listNames(gone, gone.length, 20);
    // Work that has ended writes nothing, so the drift was undone by someone else or is now excluded.
    events.push(
      before.work?.progress === 'Finished'
        ? { action: 'DriftEnded', ...subject, reason: `The drift of ${names} has ended without a repair by Sluice.` }
        : { action: 'DriftRepaired', ...subject, reason: `Sluice has restored ${names}.` },
    );
  }
  return events;
}
