import { text } from 'node:stream/consumers';
import { resource } from '../cli/workspace.ts';
import { webServer } from './web-server.ts';

export const signingKey = `whsec_${Buffer.from('thirty-two bytes that sign tests').toString('base64')}`;
export const secretPath = '/services/T0/s3cr3t-path';

/**
 * Starts a receiver of notifications for one test, with the Secret and the Notifier that point to it. `answer` is a
 * status, "down", "silent", or a function from the message to one of these.
 */
export async function receiver(name, { slack, ...filters } = {}) {
  const self = { answer: 200, attempts: [], accepted: [] };
  const server = await webServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const message = JSON.parse(body);
    const answer = typeof self.answer === 'function' ? self.answer(message) : self.answer;
    self.attempts.push({ body, headers: request.headers, message });
    if (answer === 200) self.accepted.push(message);
    if (answer === 'down') request.socket.destroy();
    else if (answer !== 'silent') response.writeHead(answer, { location: '/elsewhere' }).end(`no ${request.url}`);
  });
  const [urlFrom, signingKeyFrom] = ['url', 'key'].map((key) => ({ name, key }));
  const stringData = { url: `${server.url}${secretPath}\n`, key: `${signingKey}\n` };
  const spec = { ...(slack ? { slack: { urlFrom } } : { webhook: { urlFrom, signingKeyFrom } }), ...filters };
  return Object.assign(self, {
    resources: [{ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData }, resource('Notifier', name, spec)],
    /** Returns a summary of each accepted message, without repeats of an id. */
    summaries: () =>
      [...new Map(self.accepted.map((each) => [each.id, each])).values()].map(({ type, data }) =>
        [type, data.revision, data.stage].filter(Boolean).join(' '),
      ),
  });
}

/** Lets time pass in a simulation, and then waits until its notifications have been sent. */
export async function runAndSend(simulation, duration) {
  await simulation.run(duration);
  do {
    await simulation.controller?.notifications.settled().catch(() => {});
    await simulation.settle();
  } while (!simulation.controller.notifications.idle);
}
