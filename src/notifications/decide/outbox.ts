// Updates a Notifier's status: the events that it has recorded, and the notifications that it has yet to send.

import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import { counted } from '../../model/reporting/wording.ts';
import { conditionsFor } from '../../model/resources/conditions.ts';
import type { Notification, Notifier, NotifierSpec, NotifierStatus } from '../../model/resources/notifier.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { inScope, type Rollout } from '../../model/resources/rollout.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { RolloutEvent } from './events.ts';

/**
 * An event that does not fit in the outbox is not recorded, and so is found again as long as the stored state shows it.
 */
export const outboxSize = 200;

/** Recording one event needs the key of every stored Rollout, so each is computed only once. */
const keys = new WeakMap<Rollout, string>();

/**
 * Returns a Rollout's key. Unlike a UID it survives a restore, and it differs for a change that was deleted and applied
 * again.
 */
function keyOf(rollout: Rollout): string {
  const { name, creationTimestamp } = rollout.metadata;
  const key = keys.get(rollout) ?? digestOfJson([name, creationTimestamp]).slice(-12);
  keys.set(rollout, key);
  return key;
}

function wants({ events, changes, scopes }: NotifierSpec, { event, rollout: { spec } }: RolloutEvent): boolean {
  const admits = (filter: readonly string[] | undefined, ...names: string[]): boolean =>
    !filter || names.some((name) => filter.includes(name));
  const wholeKind = `${spec.change.split('/')[0]}/*`;
  return admits(events, event) && admits(changes, spec.change, wholeKind) && admits(scopes, spec.scope);
}

function notificationOf(notifier: Notifier, rolloutEvent: RolloutEvent, now: number): Notification {
  const { rollout, event, topic, occurrence, predicate, ...details } = rolloutEvent;
  const { change, revision, scope, summary, commit } = rollout.spec;
  const title = `${change} revision ${revision}${inScope(scope)} ${predicate}`;
  return {
    id: `msg_${digestOfJson([notifier.metadata.name, keyOf(rollout), topic, occurrence]).slice(-32)}`,
    type: event,
    timestamp: toTimestamp(now),
    data: { title, change, revision, scope, summary: summary.slice(0, 200), commit, ...details },
  };
}

export const isNew = ({ status }: Notifier): boolean => status?.noted === undefined;

export const unrecordedEvents = ({ status }: Notifier, rolloutEvents: readonly RolloutEvent[]): RolloutEvent[] =>
  rolloutEvents.filter(
    ({ rollout, topic, occurrence }) => occurrence > (status?.noted?.[keyOf(rollout)]?.[topic] ?? -1),
  );

/**
 * Records events, queues those that the Notifier wants, and forgets all rollouts but the `stored` ones. Unwanted events
 * are recorded too, so that a wider filter sends no history. For the same reason a new Notifier sends none that it
 * finds.
 */
export function withEventsRecorded(
  notifier: Notifier,
  unrecorded: readonly RolloutEvent[],
  stored: readonly Rollout[],
  now: number,
) {
  const kept = new Set(stored.map(keyOf));
  const noted = Object.fromEntries(Object.entries(notifier.status?.noted ?? {}).filter(([key]) => kept.has(key)));
  const outbox = [...(notifier.status?.outbox ?? [])];
  for (const rolloutEvent of unrecorded) {
    const isWanted = !isNew(notifier) && wants(notifier.spec, rolloutEvent);
    if (isWanted && outbox.length >= outboxSize) continue;
    if (isWanted) outbox.push(notificationOf(notifier, rolloutEvent, now));
    const key = keyOf(rolloutEvent.rollout);
    noted[key] = { ...noted[key], [rolloutEvent.topic]: rolloutEvent.occurrence };
  }
  return withPresentation(notifier, { noted, outbox }, failureOf(notifier), now);
}

export function afterDelivery(notifier: Notifier, { id }: Notification, now: number): NotifierStatus {
  const outbox = notifier.status?.outbox?.filter((each) => each.id !== id);
  return withPresentation(notifier, { outbox, lastDelivered: toTimestamp(now) }, undefined, now);
}

/**
 * Records a failed attempt. A message that is refused for its content goes to the back, so that it holds up no other.
 */
export function afterFailure(notifier: Notifier, { id }: Notification, why: Reason, now: number): NotifierStatus {
  const rank = (each: Notification): number => Number(why.reason === 'MessageRefused' && each.id === id);
  return withPresentation(
    notifier,
    { outbox: notifier.status?.outbox?.toSorted((a, b) => rank(a) - rank(b)) },
    why,
    now,
  );
}

/** Returns the status of a Notifier with nothing to send, of which only the Secrets can be at fault. */
export const whenOutboxEmpty = (notifier: Notifier, problem: Reason | undefined, now: number): NotifierStatus =>
  withPresentation(notifier, {}, problem, now);

function failureOf({ status = {} }: Notifier): Reason | undefined {
  const { state, reason, message } = status;
  return state === 'Failing' && reason && message ? { reason, message } : undefined;
}

function withPresentation(
  notifier: Notifier,
  edits: NotifierStatus,
  failure: Reason | undefined,
  now: number,
): NotifierStatus {
  const status = { ...notifier.status, ...edits };
  const pending = status.outbox?.length ?? 0;
  const progress =
    pending > 0
      ? because('Sending', `Sending ${counted(pending, 'notification')}.`)
      : because('NothingPending', 'No notifications are waiting to be sent.');
  return {
    ...status,
    pending,
    state: failure ? 'Failing' : pending > 0 ? 'Sending' : 'Ready',
    ...reasonOf(failure ?? progress),
    // A message on its way must not make Flux or Argo CD wait.
    ...conditionsFor(notifier, failure ? 'Stalled' : 'Ready', failure ?? progress, now),
  };
}
