import { randomUUID } from 'node:crypto';
import { Refused } from '../../model/reporting/errors.ts';
import { type Notification, notifierType } from '../../model/resources/notifier.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { NotificationFailed, NotificationSender } from '../../notifications/sender.ts';
import { requireStored } from '../runtime/lookup.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';

/** Sends one test message from this process, without the Notifier's filters and outbox. It is tried once. */
export async function sendTest(runtime: Runtime, name: string): Promise<{ notifier: string; id: string }> {
  const { store, clock, env, signal } = runtime;
  const notifier = await requireStored(runtime, notifierType, name);
  const notification: Notification = {
    id: `msg_${randomUUID().replaceAll('-', '')}`,
    type: 'Test',
    timestamp: toTimestamp(clock.now()),
    data: { title: `A test of the notifier ${name}`, message: `Sent by ${runtime.actor}.` },
  };
  const sender = new NotificationSender({ secrets: store.secrets, clock, env });
  try {
    await sender.send(notifier.spec, notification, signal);
  } catch (error) {
    throw error instanceof NotificationFailed ? new Refused(`notifier/${name}: ${error.message}`) : error;
  } finally {
    await sender.close();
  }
  await recorderOf(runtime).record({ action: 'NotifierTested', object: `notifier/${name}` });
  return { notifier: name, id: notification.id };
}
