import { z } from 'zod';
import { controlEdits } from '../../model/audit/control-entries.ts';
import { controlsOf, hasUnauditedControls, pendingEventsOf, withAuditRecord } from '../../model/audit/controls.ts';
import { auditAnnotation } from '../../model/resources/metadata.ts';
import { sameJson } from '../../model/values/digest.ts';
import { eventOf } from '../../store/audited-controls.ts';
import type { Clock } from '../../system/time/clock.ts';

const reviewed = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).optional() }),
  spec: z.unknown().default({}),
});

export const auditReviewRequest = z.object({
  uid: z.string(),
  userInfo: z.object({ username: z.string() }),
  object: reviewed,
  oldObject: reviewed.nullish(),
});

/**
 * Returns the annotations with which a hub is to store another tool's write, so that the write carries the audit events
 * for its controls, in the user's name. What the user has sent as Sluice's audit annotation is never kept.
 */
export function auditedAnnotations(
  clock: Clock,
  { userInfo, object, oldObject }: z.infer<typeof auditReviewRequest>,
): Record<string, string> {
  const { [auditAnnotation]: _, ...given } = object.metadata.annotations ?? {};
  const before = oldObject ? controlsOf(oldObject) : {};
  const isAudited = !oldObject || !hasUnauditedControls(oldObject);
  // Earlier controls that have no event yet are not this user's. The controller records those, and this edit with them.
  if (!isAudited || sameJson(before, controlsOf(object))) {
    const stored = oldObject?.metadata.annotations?.[auditAnnotation];
    return stored === undefined ? given : { ...given, [auditAnnotation]: stored };
  }
  const sender = { clock, actor: `kubernetes:${userInfo.username}` };
  const events = controlEdits(before, object).map(({ entry }) => eventOf(sender, entry));
  const pending = [...(oldObject ? pendingEventsOf(oldObject) : []), ...events];
  return withAuditRecord(object, pending).metadata.annotations ?? {};
}
