import { sendTest } from '../../../operations/notifiers/notify.ts';
import type { Handler } from '../../invocation.ts';
import { print } from '../../output.ts';
import { withRuntime } from '../../runtime.ts';

export const notifierTestHandler: Handler = async (invocation) => {
  const sent = await withRuntime(invocation, { creates: false }, (runtime) =>
    sendTest(runtime, invocation.args[0] ?? ''),
  );
  await print(invocation, sent, ({ notifier, id }) => `notifier/${notifier} accepted the message ${id}\n`);
};
