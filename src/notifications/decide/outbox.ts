// A Notifier's status as a value: what it has taken note of, and what it has yet to send.

import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import { counted } from '../../model/reporting/wording.ts';
import { observe } from '../../model/resources/conditions.ts';
import type { Notification, Notifier, NotifierSpec, NotifierStatus } from '../../model/resources/notifier.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { inScope, type Rollout } from '../../model/resources/rollout.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { Occasion } from './occasions.ts';

/** What finds no room is not noted, and so stays owed for as long as the stored state shows it. */
export const outboxSize = 200;

/** It survives a restore, which a UID does not, and differs for a change that was deleted and applied again. */
const keyOf = ({ metadata }: Rollout): string => digestOfJson([metadata.name, metadata.creationTimestamp]).slice(-12);

function wants({ events, changes, scopes }: NotifierSpec, { event, rollout: { spec } }: Occasion): boolean {
  const admits = (filter: readonly string[] | undefined, ...names: string[]): boolean =>
    !filter || names.some((name) => filter.includes(name));
  const wholeKind = `${spec.change.split('/')[0]}/*`;
  return admits(events, event) && admits(changes, spec.change, wholeKind) && admits(scopes, spec.scope);
}

function notificationOf(notifier: Notifier, occasion: Occasion, now: number): Notification {
  const { rollout, event, topic, turn, predicate, ...details } = occasion;
  const { change, revision, scope, summary } = rollout.spec;
  const title = `${change} revision ${revision}${inScope(scope)} ${predicate}`;
  return {
    id: `msg_${digestOfJson([notifier.metadata.name, keyOf(rollout), topic, turn]).slice(-32)}`,
    type: event,
    timestamp: toTimestamp(now),
    data: { title, change, revision, scope, summary: summary.slice(0, 200), ...details },
  };
}

export const isNew = ({ status }: Notifier): boolean => status?.noted === undefined;

export const newsFor = ({ status }: Notifier, occasions: readonly Occasion[]): Occasion[] =>
  occasions.filter(({ rollout, topic, turn }) => turn > (status?.noted?.[keyOf(rollout)]?.[topic] ?? -1));

/**
 * Notes `news`, queues what the Notifier wants of it, and forgets all rollouts but those `stored`. What it does not
 * want is noted too, so that a wider filter brings no history; and a new Notifier wants nothing that it finds.
 */
export function withNews(notifier: Notifier, news: readonly Occasion[], stored: readonly Rollout[], now: number) {
  const kept = new Set(stored.map(keyOf));
  const noted = Object.fromEntries(Object.entries(notifier.status?.noted ?? {}).filter(([key]) => kept.has(key)));
  const outbox = [...(notifier.status?.outbox ?? [])];
  for (const occasion of news) {
    const isWanted = !isNew(notifier) && wants(notifier.spec, occasion);
    if (isWanted && outbox.length >= outboxSize) continue;
    if (isWanted) outbox.push(notificationOf(notifier, occasion, now));
    const key = keyOf(occasion.rollout);
    noted[key] = { ...noted[key], [occasion.topic]: occasion.turn };
  }
  return withPresentation(notifier, { noted, outbox }, failureOf(notifier), now);
}

export function afterDelivery(notifier: Notifier, { id }: Notification, now: number): NotifierStatus {
  const outbox = notifier.status?.outbox?.filter((each) => each.id !== id);
  return withPresentation(notifier, { outbox, lastDelivered: toTimestamp(now) }, undefined, now);
}

/** A message that is refused for what it says goes to the back, so that it holds up no other. */
export function afterFailure(notifier: Notifier, { id }: Notification, why: Reason, now: number): NotifierStatus {
  const rank = (each: Notification): number => Number(why.reason === 'MessageRefused' && each.id === id);
  return withPresentation(
    notifier,
    { outbox: notifier.status?.outbox?.toSorted((a, b) => rank(a) - rank(b)) },
    why,
    now,
  );
}

/** With nothing to send, only its Secrets can be at fault. */
export const atRest = (notifier: Notifier, problem: Reason | undefined, now: number): NotifierStatus =>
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
      ? because('Sending', `It has ${counted(pending, 'notification')} to send.`)
      : because('NothingPending', 'It has nothing to send.');
  return {
    ...status,
    pending,
    state: failure ? 'Failing' : pending > 0 ? 'Sending' : 'Ready',
    ...reasonOf(failure ?? progress),
    // A message on its way must not make Flux or Argo CD wait.
    ...observe(notifier, failure ? 'Stalled' : 'Ready', failure ?? progress, now),
  };
}
