import { expect, onTestFinished, test } from 'vitest';
import { deletionGuard } from '../../../src/helm/deletions.ts';
import { Relay } from '../../../src/helm/relay.ts';
import { reply, scriptedServer } from '../../support/api-server.ts';

async function relayTo(handle = undefined, protectsData = true, patienceMs = undefined) {
  const server = await scriptedServer(handle);
  const client = server.client({ user: { token: 'hush' } });
  const guard = deletionGuard(client, { deleteData: !protectsData }, new AbortController().signal);
  const relay = new Relay(client.transport, guard, patienceMs);
  const kubeconfig = await relay.open();
  onTestFinished(() => relay.close());
  return { server, relay, kubeconfig, url: JSON.parse(kubeconfig).clusters[0].cluster.server };
}

test('it adds the credentials, which helm never holds, and serves only under its secret path', async () => {
  const { url, kubeconfig, relay, server } = await relayTo();
  expect(kubeconfig).not.toContain('hush');
  expect(await (await fetch(`${url}/api`)).json()).toEqual({ authorization: 'Bearer hush' });
  expect((await fetch(new URL('/api', url))).status).toBe(403);
  expect(relay.translate(`Get "${url}/api"`)).toBe(`Get "${server.url}/api"`);
});

test.each([
  ['/api/v1/namespaces/a', false],
  ['/api/v1/namespaces/a/persistentvolumeclaims/b?timeout=5s', false],
  ['/api/v1/persistentvolumes/b', false],
  ['/apis/apiextensions.k8s.io/v1/customresourcedefinitions/a.b.c', false],
  ['/api/v1/namespaces/a/configmaps/persistentvolumeclaims', true],
  ['/apis/apps/v1/namespaces/a/deployments/b', true],
])('DELETE %s reaches the cluster without deleteData: %s', async (path, passes) => {
  const absent = (_, response) => reply(response, 404);
  const deletes = ({ server }) => server.requests.filter(({ method }) => method === 'DELETE').length;
  const [guarded, open] = [await relayTo(absent), await relayTo(absent, false)];
  for (const { url } of [guarded, open]) await fetch(url + path, { method: 'DELETE' });
  expect([deletes(guarded), deletes(open)]).toEqual([Number(passes), 1]);
});

test.each([
  ['/api/v1/namespaces', 503, true],
  ['/apis/metrics.k8s.io/v1beta1', 503, false],
  ['/api/v1/namespaces', 422, false],
])('%s answering %i is an outage: %s', async (path, status, isOutage) => {
  const { url, relay } = await relayTo((_, response) => reply(response, status));
  expect((await fetch(url + path)).status).toBe(status);
  expect(relay.outage !== undefined).toBe(isOutage);
});

test('a cluster that is gone is an outage', async () => {
  const { url, relay, server } = await relayTo();
  await server.stop();
  expect((await fetch(`${url}/api`)).status).toBe(502);
  expect(relay.outage.message).toContain('ECONNREFUSED');
});

test('of an OpenAPI document it gives only which kinds the server validates, and asks again when that changes', async () => {
  const patch = (kind, ...names) => ({
    patch: { parameters: names.map((name) => ({ name, in: 'query' })), 'x-kubernetes-group-version-kind': { kind } },
  });
  const paths = {
    '/a': { get: {}, ...patch('A', 'dryRun', 'fieldValidation') },
    '/b': patch('B', 'dryRun'),
    '/c': { get: {} },
  };
  const { url, server } = await relayTo((_, response) =>
    reply(response, 200, { openapi: '3.0.0', paths, components: {} }),
  );
  const ask = async (hash) => (await fetch(`${url}/openapi/v3/api/v1?hash=${hash}&timeout=32s`)).json();
  const abridged = { openapi: '3.0.0', paths: { '/a': patch('A', 'fieldValidation'), '/b': patch('B') } };
  expect([await ask('AB'), await ask('AB'), await ask('CD')]).toEqual([abridged, abridged, abridged]);
  expect(server.requests).toHaveLength(2);
});

test('an OpenAPI document that is refused is refused to helm too, and asked for again', async () => {
  const statuses = [403, 403, 200];
  const { url } = await relayTo((_, response) => reply(response, statuses.shift(), {}));
  const ask = async () => (await fetch(`${url}/openapi/v3/api/v1?hash=AB`)).status;
  expect([await ask(), await ask()]).toEqual([403, 200]);
});

test('a cluster that does not answer is an outage, and helm is not kept waiting a second time', async () => {
  const { url, relay, server } = await relayTo(() => {}, true, 2000);
  expect([(await fetch(`${url}/api`)).status, (await fetch(`${url}/version`)).status]).toEqual([502, 502]);
  expect([relay.outage.message, server.requests.length]).toEqual([expect.stringContaining('no answer within 2s'), 1]);
});
