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

test.for([
  ['v1', 1],
  ['apps/v1', 1],
  ['apps/v1beta2', 2],
])('two kinds of %s take %i requests, since only a stable version never loses a kind', async ([version, count]) => {
  const resources = [
    { name: 'pods/status', kind: 'Pod', namespaced: true },
    { name: 'pods', kind: 'Pod', namespaced: true },
    { name: 'nodes', kind: 'Node', namespaced: false },
  ];
  const server = await scriptedServer((_, response) => reply(response, 200, { resources }));
  const discovery = new Discovery(server.client());
  expect(await discovery.find(version, 'Node')).toMatchObject({ plural: 'nodes', namespaced: false, hasStatus: false });
  expect(await discovery.find(version, 'Pod')).toMatchObject({ plural: 'pods', namespaced: true, hasStatus: true });
  expect(server.requests).toHaveLength(count);
});
