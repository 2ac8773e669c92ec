import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { deletionGuard } from '../../../src/helm/relay/deletion-guard.ts';
import { Relay } from '../../../src/helm/relay/relay.ts';
import { Retrier } from '../../../src/kube/client/retrier.ts';
import { reply, scriptedServer } from '../../support/servers/api-server.ts';

async function relayTo(handle = undefined, protectsData = true, heartbeat = undefined) {
  const server = await scriptedServer(handle);
  const client = server.client({ user: { token: 'hush' } });
  const guard = deletionGuard(client, { deleteData: !protectsData }, new AbortController().signal);
  const relay = new Relay(new Retrier(client.transport, { faultTimeoutMs: 700, outageMs: 300 }), { guard, heartbeat });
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
  ['/apis/apps/v1/deployments', 500, true],
  ['/api/v1/namespaces', 401, true],
  ['/apis/metrics.k8s.io/v1beta1', 503, false],
  ['/api/v1/namespaces', 422, false],
])('%s answering %i for good cuts helm off: %s', async (path, status, cutsOff) => {
  const { url, relay } = await relayTo((_, response) => reply(response, status));
  expect((await fetch(url + path)).status).toBe(cutsOff ? 502 : status);
  expect(relay.cutOff.aborted).toBe(cutsOff);
});

test('once helm is cut off, it cannot record a failure or clean up', async () => {
  const { url, relay, server } = await relayTo();
  await server.stop();
  expect((await fetch(`${url}/api`)).status).toBe(502);
  expect(relay.cutOff.reason.message).toContain('ECONNREFUSED');
  await server.start();
  expect((await fetch(`${url}/api/v1/namespaces/a/configmaps/b`, { method: 'DELETE' })).status).toBe(502);
  expect(server.requests).toEqual([]);
});

test('a refused update of the release record is remembered, unless a later one goes through', async () => {
  const statuses = [403, 200];
  const { url, relay } = await relayTo((_, response) => reply(response, statuses.shift(), { message: 'not today' }));
  const update = () => fetch(`${url}/api/v1/namespaces/a/secrets/sh.helm.release.v1.b.v1`, { method: 'PUT' });
  await update();
  expect(relay.recordRefusal).toBe('not today');
  await update();
  expect(relay.recordRefusal).toBeUndefined();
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

test('a cluster that goes silent while helm only waits cuts helm off', async () => {
  const { relay } = await relayTo(() => {}, true, { intervalMs: 10, timeoutMs: 100, graceMs: 150 });
  await once(relay.cutOff, 'abort');
  expect(relay.cutOff.reason.message).toContain('no answer within');
});
