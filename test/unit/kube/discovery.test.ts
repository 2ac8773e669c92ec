import { expect, test } from 'vitest';
import { Discovery } from '../../../src/kube/discovery/discovery.ts';
import { reply, scriptedServer } from '../../support/servers/api-server.ts';

const services = { resources: [{ name: 'services', kind: 'Service', namespaced: true }] };

test('all who ask for a kind at once share one request', async () => {
  const server = await scriptedServer((_, response) => reply(response, 200, services));
  const discovery = new Discovery(server.client());
  const answers = await Promise.all(Array.from({ length: 22 }, () => discovery.find('v1', 'Service')));
  expect(answers.map(({ plural }) => plural)).toEqual(Array(22).fill('services'));
  expect(server.requests).toHaveLength(1);
});

test("an earlier question's want of an answer is not passed on", async () => {
  const server = await scriptedServer((_, response) =>
    reply(response, 200, server.requests.length === 1 ? { resources: [] } : services),
  );
  const discovery = new Discovery(server.client());
  const answers = await Promise.all([discovery.find('v1', 'Service'), discovery.find('v1', 'Service')]);
  expect(answers).toMatchObject([undefined, { plural: 'services' }]);
});

test('one who gives up fails nobody else', async () => {
  const server = await scriptedServer((_, response) => reply(response, 200, services));
  const discovery = new Discovery(server.client());
  const leaving = new AbortController();
  const asked = [discovery.find('v1', 'Service', leaving.signal), discovery.find('v1', 'Service')];
  leaving.abort();
  expect(await Promise.allSettled(asked)).toMatchObject([{ status: 'rejected' }, { value: { plural: 'services' } }]);
});
