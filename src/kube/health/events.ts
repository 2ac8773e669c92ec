// Events tell what no status does: why a pod was refused, or how a Job that is gone ended.

import { type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import { unlessForbidden } from '../client/client.ts';
import type { KubeSession } from '../connections.ts';
import { reasonAndMessage } from './decide/status.ts';

export type KubeEvent = KubeObject & {
  involvedObject: { uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  lastTimestamp?: string;
};

/**
 * Returns the events about an object, oldest first. If `uid` is unset, events of earlier objects of that name are
 * included.
 */
export async function eventsAbout(
  kind: string,
  { namespace, name, uid }: KubeObject['metadata'],
  { kube, signal }: KubeSession,
): Promise<KubeEvent[] | undefined> {
  const fieldSelector = uid ? `involvedObject.uid=${uid}` : `involvedObject.kind=${kind},involvedObject.name=${name}`;
  const path = pathOf({ apiVersion: 'v1', plural: 'events' }, { namespace: namespace ?? 'default' });
  const list = await unlessForbidden(kube.client.list<KubeEvent>(path, { query: { fieldSelector }, signal }));
  // The server lists by name, and an event's name ends in the time of its creation. That order breaks ties.
  return list?.items.toSorted((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? ''));
}

/** Returns the newest event if that is a warning. A warning that a normal event has followed no longer applies. */
export function currentWarning(events: readonly KubeEvent[] | undefined): string | undefined {
  const newest = events?.at(-1);
  return newest?.type === 'Warning' ? reasonAndMessage(newest) : undefined;
}
