import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { InvalidInput, Unreachable } from '../../../src/model/reporting/errors.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { createTokenSource } from '../../../src/providers/cloud/tokens.ts';
import { createConnections } from '../../../src/providers/connections.ts';
import { ProviderBusy } from '../../../src/providers/contract/operations.ts';
import { retryWhileBusy } from '../../../src/providers/throttling.ts';
import { cloudNames, startCloud, startCloudWithProvider } from '../../support/clouds/index.ts';
import { base64, certificate, reply } from '../../support/servers/api-server.ts';
import { listen, splice } from '../../support/servers/tcp.ts';
import { webServer } from '../../support/servers/web-server.ts';

const { signal } = new AbortController();

function connect(env, kubeconfig) {
  const secrets = { get: async () => ({ data: { kubeconfig: JSON.stringify(kubeconfig) } }) };
  const connections = createConnections({ kubeconfigPaths: [], secrets, env });
  onTestFinished(() => connections.close());
  return connections;
}

async function apiServer() {
  const tls = await certificate('kubernetes');
  const { url, requests } = await webServer(
    (_, response) => reply(response, 200, { metadata: { uid: 'the-uid' } }),
    tls,
  );
  return { server: url, ca: base64(tls.cert), requests };
}

/** It leads every tunnel to `port`, wherever it was meant to go. */
async function proxyTo(port) {
  const heard = [];
  const server = createServer().on('connect', (request, socket) => {
    heard.push(`${request.url} ${JSON.stringify(request.headers)}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, port);
  });
  return { proxyURL: `http://127.0.0.1:${(await listen(server)).port}`, heard };
}
const portOf = ({ server }) => Number(new URL(server).port);

test.for(cloudNames)(
  '%s: a proxy gets a tunnel, and the token goes only to the server that the cloud names',
  async (name) => {
    const [real, impostor] = [await apiServer(), await apiServer()];
    const cloud = await startCloud(name, { apiServer: real });
    const connections = connect(cloud.env);
    const probe = ({ proxyURL }) =>
      connections.probe({ name, provider: cloud.spec, connection: { provider: true, proxyURL } }, signal);
    const honest = await proxyTo(portOf(real));
    expect([await probe(honest), await probe(honest)]).toEqual(['the-uid', 'the-uid']);
    expect(real.requests[0].headers.authorization).toMatch(/^Bearer (static-|k8s-aws-v1\.)/);
    expect(honest.heard[0]).toContain(new URL(real.server).host);
    expect([honest.heard.join().includes('Bearer'), cloud.requests.length]).toEqual([false, 1]);

    await expect(probe(await proxyTo(portOf(impostor)))).rejects.toThrow(Unreachable);
    expect(impostor.requests).toEqual([]);
  },
);

const memberOf = (provider) => ({ name: 'shop', provider, connection: { provider: true } });

test('a cloud that throttles is asked again, and one that does not serve makes its cluster unreachable', async () => {
  const cloud = await startCloud('eks', { apiServer: await apiServer() });
  cloud.throttles = 1;
  expect(await connect(cloud.env).probe(memberOf(cloud.spec), signal)).toBe('the-uid');
  cloud.accessKey = 'ROTATED';
  await expect(connect(cloud.env).probe(memberOf(cloud.spec), signal)).rejects.toThrow(Unreachable);
});

test('throttling is waited out for a minute, as the cloud asks, and no longer', async () => {
  let now = 0;
  const clock = {
    now: () => now,
    at(time, fire) {
      now = time;
      queueMicrotask(fire);
      return () => {};
    },
  };
  const asked = [];
  const throttled = async () => {
    asked.push(now);
    throw new ProviderBusy('throttled', 25_000);
  };
  await expect(retryWhileBusy(throttled, signal, clock)).rejects.toThrow(ProviderBusy);
  expect(asked).toEqual([0, 25_000, 50_000]);
});

test.for(cloudNames)('%s: a misspelt cluster or a missing permission is a mistake, not an outage', async (name) => {
  const cloud = await startCloud(name);
  const failureOf = (provider) =>
    connect(cloud.env)
      .probe(memberOf(provider), signal)
      .catch((error) => error);
  const misspelt = await failureOf({ [name]: { ...cloud.spec[name], name: 'shpo' } });
  cloud.forbidden = /./;
  expect([misspelt, await failureOf(cloud.spec)].map((each) => [each.constructor, each.message])).toEqual([
    [InvalidInput, expect.stringContaining('shpo')],
    [InvalidInput, expect.stringContaining('lacks a permission')],
  ]);
});

test.for([{ server: 'https://127.0.0.1:1', 'insecure-skip-tls-verify': true }, { server: 'http://127.0.0.1:1' }])(
  'proxyURL is refused for %j',
  async (cluster) => {
    const kubeconfig = { clusters: [{ name: 'c', cluster }], contexts: [{ name: 'c', context: { cluster: 'c' } }] };
    const connection = { secretRef: { name: 's', key: 'kubeconfig' }, proxyURL: 'http://127.0.0.1:2' };
    await expect(connect({}, kubeconfig).to(connection)).rejects.toThrow('the proxy could read all');
  },
);

test('GKE is reached through its gateway, by name, or at its private address', async () => {
  const { cloud, provider } = await startCloudWithProvider('gke');
  const server = async (connection) => (await provider.access(connection, signal)).server;
  await expect(server({ connectGateway: true })).rejects.toThrow('needs a membership');
  for (const [location, host] of [
    ['global', ''],
    ['europe-west9', 'europe-west9-'],
  ]) {
    cloud.cluster.fleet = {
      membership: `//gkehub.googleapis.com/projects/${host ? 'retail' : 123}/locations/${location}/memberships/shop`,
    };
    expect(await server({ connectGateway: true })).toBe(
      `https://${host}connectgateway.googleapis.com/v1/projects/123/locations/${location}/gkeMemberships/shop`,
    );
  }
  cloud.cluster.controlPlaneEndpointsConfig = {
    dnsEndpointConfig: { endpoint: 'shop.gke.invalid', allowExternalTraffic: true },
    ipEndpointsConfig: { enabled: true, privateEndpoint: '127.0.0.9' },
  };
  expect([await server({}), await server({ proxyURL: 'http://127.0.0.1:2' })]).toEqual([
    'https://shop.gke.invalid',
    'https://127.0.0.9',
  ]);
});

test('a token is asked for once, and again when it is refused or about to expire', async () => {
  const lifetimes = [3_600_000, 30_000, 3_600_000];
  let issued = 0;
  const tokens = createTokenSource('me', async () => ({
    expiresAt: Date.now() + lifetimes[issued],
    token: `t${++issued}`,
  }));
  expect([...(await Promise.all([tokens.get(), tokens.get()])), await tokens.get()]).toEqual(['t1', 't1', 't1']);
  tokens.reject('t1');
  expect([await tokens.get(), await tokens.get(), await tokens.get()]).toEqual(['t2', 't3', 't3']);
});

const eks = { eks: { region: 'eu-west-3', name: 'shop' } };
test.for([
  [{ connection: { provider: true } }, 'needs a spec.provider of aks, gke or eks'],
  [
    { connection: { provider: true, context: 'c' }, provider: eks },
    'exactly one of context, secretRef, provider: true',
  ],
  [{ connection: { provider: true, connectGateway: true }, provider: eks }, 'a spec.provider of gke'],
  [{ connection: { context: 'c', proxyURL: 'http://me:secret@proxy:3128' } }, 'without a login'],
  [{ connection: { provider: true }, provider: { eks: { ...eks.eks, endpoint: 'https://127.0.0.1' } } }, 'endpoint'],
])('%j is refused', ([spec, message]) => {
  expect(clusterType.spec.safeParse(spec).error?.message).toContain(message);
});
