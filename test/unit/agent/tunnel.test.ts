import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect as dialTcp } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { dial } from '../../../src/agent/dial.ts';
import { heartbeatMs } from '../../../src/agent/session.ts';
import { connectThroughPeer } from '../../../src/kube/tunnel/peers.ts';
import { Unreachable } from '../../../src/model/reporting/errors.ts';
import { acceptAgents } from '../../../src/server/agents/upgrade.ts';
import { agentFleet, apiServer, connectedFleet, fileWith, soon, startAgent } from '../../support/agent/in-process.ts';
import { certificate, reply } from '../../support/servers/api-server.ts';
import { listen, tcpProxy } from '../../support/servers/tcp.ts';
import { VirtualClock } from '../../support/simulation/clock.ts';

const { signal } = new AbortController();

/** Returns a handler that answers only /version, and keeps the other responses for the test. */
function holding() {
  const held = [];
  const handle = ({ url }, response) => (url === '/version' ? reply(response, 200) : held.push(response));
  return { held, handle };
}

describe.each(['the replica that holds the tunnel', 'another process'])('from %s', (from) => {
  const setUp = async (handle = undefined) => {
    const fleet = await connectedFleet(handle);
    return { ...fleet, ...(await fleet.connect(from === 'another process' ? undefined : fleet.first)) };
  };

  test("a request has the agent's credential and no other", async () => {
    const { client, api } = await setUp();
    const claims = { authorization: 'Bearer of-sluice', 'impersonate-user': 'root', 'x-remote-user': 'root' };
    const headers = { ...claims, accept: 'application/json', host: 'elsewhere.test' };
    const { body } = await client.transport.send({ method: 'GET', path: '/api?a=b%20c', headers, signal });
    expect(await body.json()).toEqual({
      url: '/api?a=b%20c',
      headers: {
        authorization: 'Bearer of-the-agent',
        accept: 'application/json',
        host: new URL(api.url).host,
        connection: 'keep-alive',
        'user-agent': 'sluice',
      },
    });
  });

  test.each(['', '{}', 'x'.repeat(100_000)])('answers with a Content-Length arrive whole (%#)', async (answer) => {
    const { client } = await setUp((_, response) => response.setHeader('content-length', answer.length).end(answer));
    for (let count = 0; count < 5; count++) expect(await client.text('/short')).toBe(answer);
  });

  test('large bodies arrive whole, side by side', async () => {
    const { client } = await setUp((request, response) => request.pipe(response));
    const bodies = Array.from({ length: 4 }, () => randomBytes(3 * 2 ** 20));
    const echo = async (body) => {
      const response = await client.transport.send({ method: 'POST', path: '/echo', body, signal });
      return body.equals(Buffer.from(await response.body.arrayBuffer()));
    };
    expect(await Promise.all(bodies.map(echo))).toEqual(bodies.map(() => true));
  });

  test('closing the connection ends its requests in the cluster', async () => {
    const { held, handle } = holding();
    const { client, connections } = await setUp(handle);
    const calls = [client.call('POST', '/slow', { body: {} }), client.watch('/pods', {}, () => {})];
    const settled = Promise.allSettled(calls);
    await soon(() => held).toHaveLength(2);
    await connections.close();
    await soon(() => held.map(({ closed }) => closed)).toEqual([true, true]);
    expect((await settled).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  });

  test('an answer that breaks off is an error, and not a shorter answer', async () => {
    const { client } = await setUp((_, response) => response.write('half', () => response.destroy()));
    await expect(client.text('/log')).rejects.toThrow(Unreachable);
  });

  test('a pod that is stopped finishes its write, and the other pod takes over', async () => {
    const { held, handle } = holding();
    const { client, api, agent, replica } = await setUp(handle);
    const writing = client.call('POST', '/slow', { body: {} });
    const watching = client.watch('/pods', {}, () => {}).catch((error) => error);
    await soon(() => held).toHaveLength(2);
    await startAgent(api, (await replica()).url).connected();

    const stopping = agent.stop();
    expect(await watching).toBeInstanceOf(Unreachable);
    expect(await client.call('GET', '/version')).toEqual({});
    reply(
      held.find(({ req }) => req.method === 'POST'),
      201,
      { written: true },
    );
    expect(await writing).toEqual({ written: true });
    await stopping;
    expect(await client.call('GET', '/version')).toEqual({});
    expect(held).toHaveLength(2);
  });
});

test('the agent leads only to its own API server, and says when that is down', async () => {
  const { connect, api } = await connectedFleet();
  const { client } = await connect();
  const other = await apiServer();
  const statusOf = async (path) => (await client.transport.send({ method: 'GET', path, signal })).statusCode;
  for (const path of [`${other.url}/api`, '/../other', '/a/%2E%2e/b']) expect(await statusOf(path)).toBe(403);
  const doubled = other.url.replace('https:', '');
  expect(await client.call('GET', doubled)).toMatchObject({ url: doubled });
  expect(other.requests).toEqual([]);
  await api.stop();
  await expect(client.call('GET', '/api')).rejects.toThrow(
    `the agent of shop-1 is unavailable: cannot reach ${api.url}`,
  );
});

test("a replica lends its tunnels only to holders of the store's key, and follows a new key", async () => {
  const { statusOf, store, api, connect } = await connectedFleet();
  const [{ replica }] = (await statusOf()).tunnels;
  const keyNow = async () => (await store.secrets.get('sluice-peer-key'))?.data.key;
  const key = await keyNow();
  const open = (given, cluster = 'shop-1') =>
    connectThroughPeer(dialTcp(replica), { target: cluster, key: Buffer.from(given) }, signal).then((each) =>
      each.destroy(),
    );
  await open(key);
  await expect(open('0'.repeat(64))).rejects.toThrow();
  await expect(open(key, 'shop-2')).rejects.toThrow('it no longer holds a tunnel');

  await store.secrets.delete('sluice-peer-key');
  await soon(keyNow).toBeDefined();
  await expect(open(key)).rejects.toThrow();
  expect(await (await connect()).probe()).toBe(api.identity);
});

test('connections that are given up at once leave the tunnel working', async () => {
  const { first, connect, api, agent } = await connectedFleet();
  const [open] = first.held('shop-1');
  const giveUp = async (turns) => {
    const stopping = new AbortController();
    const opening = open(stopping.signal).then(
      (connection) => connection.destroy(),
      () => {},
    );
    for (let turn = 0; turn < turns; turn++) await setImmediate();
    stopping.abort();
    await opening;
  };
  await Promise.all(Array.from({ length: 40 }, (_, index) => giveUp(index % 4)));
  expect(await (await connect(first)).probe()).toBe(api.identity);
  expect(agent.lines).toHaveLength(1);
});

test('a cluster without a tunnel is unreachable, with what to do about it', async () => {
  const fleet = await agentFleet();
  const { probe } = await fleet.connect();
  await expect(probe()).rejects.toThrow(
    'cannot reach the agent of shop-1: it has not enrolled; run "sluice agent token',
  );
  const token = await fleet.token();
  await expect(probe()).rejects.toThrow('it has not enrolled with its token');
  const [api, replica] = [await apiServer(), await fleet.replica()];
  const agent = startAgent(api, replica.url, { token });
  await agent.connected();
  await agent.stop();
  await soon(async () => (await fleet.statusOf()).disconnected).toBeDefined();
  await expect(probe()).rejects.toThrow(
    /not been connected since .*; check that sluice serve and the agent are running/,
  );
  await startAgent(api, replica.url).connected();
  await replica.close();
  await expect(probe()).rejects.toThrow(/its last tunnel was to the replica 127.0.0.1:\d+ \(connection refused\)/);
});

test('a replica waits for an agent whose replica has just stopped', async () => {
  const { first, replica, connect, api, agent } = await connectedFleet();
  const second = await replica();
  await first.close();
  await agent.stop();
  const probing = (await connect(second)).probe();
  startAgent(api, second.url);
  expect(await probing).toBe(api.identity);
});

test('a probe that starts as soon as a new tunnel is listed reaches the cluster', async () => {
  const fleet = await agentFleet();
  const { store } = fleet;
  let finishEnrolment;
  const enrolling = new Promise((resolve) => {
    finishEnrolment = resolve;
  });
  // The replica offers the tunnel only once it has recorded the enrolment.
  const slowAudit = {
    ...Object.fromEntries(['get', 'watch', 'updateStatus'].map((name) => [name, store[name].bind(store)])),
    secrets: store.secrets,
    audit: { append: () => enrolling },
  };
  const [api, replica] = [await apiServer(), await fleet.replica({ store: slowAudit })];
  let attempts = 0;
  const held = (cluster) => {
    if (++attempts > 6) finishEnrolment();
    return replica.held(cluster);
  };
  const { probe } = await fleet.connect({ held });
  await expect(probe()).rejects.toThrow('it has not enrolled');
  startAgent(api, replica.url, { token: await fleet.token() });
  await soon(async () => (await fleet.statusOf()).tunnels).toHaveLength(1);
  expect(await probe()).toBe(api.identity);
});

test('heartbeats keep an idle tunnel, and both ends drop one that has fallen silent', async () => {
  const clock = new VirtualClock();
  const fleet = await agentFleet({ clock });
  const [api, replica] = [await apiServer(), await fleet.replica()];
  const proxy = await tcpProxy(replica.port);
  const agent = startAgent(api, `http://127.0.0.1:${proxy.port}`, { token: await fleet.token(), clock });
  await agent.connected();
  const { probe } = await fleet.connect(replica);
  const beat = () => {
    for (const limit = clock.now() + heartbeatMs; clock.tick(limit); );
  };
  for (let count = 0; count < 6; count++) {
    beat();
    await probe();
  }
  expect(agent.lines).toHaveLength(1);

  proxy.fallSilent();
  // A second pod, whose own clock stands still, shows that a silent tunnel does not hide one that works.
  const spare = await fleet.replica({ clock: new VirtualClock() });
  await startAgent(api, spare.url, { clock: new VirtualClock() }).connected();
  expect(await (await fleet.connect(replica)).probe()).toBe(api.identity);
  for (let count = 0; count < 4; count++) beat();
  await agent.says('the tunnel has been silent for 20s');
  await soon(async () => (await fleet.statusOf()).tunnels).toHaveLength(1);
  expect(replica.held('shop-1')).toEqual([]);
  expect(agent.agent.isReady).toBe(true);
  clock.jump(60_000);
  expect(agent.agent.isReady).toBe(false);
});

test('the agent trusts only the authorities in its file, which may hold two and may be replaced', async () => {
  const [old, next] = [await certificate('old'), await certificate('next')];
  const fleet = await agentFleet();
  const server = https.createServer(next);
  const url = `https://127.0.0.1:${(await fleet.replica({ server })).port}`;
  const [api, caFile] = [await apiServer(), fileWith(old.cert)];
  const agent = startAgent(api, url, { token: await fleet.token(), caFile });
  await agent.says('no authority in --ca-file has signed that certificate');
  const signal = AbortSignal.any([]);
  const dialling = (address) => dial({ server: new URL(address), env: {}, signal });
  await expect(dialling(url)).rejects.toThrow('give the certificate of its authority with --ca-file');
  await expect(dialling(url.replace('https', 'http'))).rejects.toThrow('give an https address');
  expect(agent.agent.isReady).toBe(false);
  writeFileSync(caFile, `${old.cert}\n${next.cert}`);
  await agent.connected();
  server.setSecureContext(old);
  await startAgent(api, url, { caFile }).connected();
});

test('a newer Sluice accepts the protocol before its own, and one that cannot names both versions', async () => {
  const dialling = async (spoken) => {
    const server = http.createServer();
    acceptAgents(server, (socket) => socket.on('error', () => {}), spoken);
    return dial({
      server: new URL(`http://127.0.0.1:${(await listen(server)).port}`),
      env: {},
      signal: AbortSignal.any([]),
    });
  };
  const socket = await dialling(['sluice-agent.v2', 'sluice-agent.v1']);
  expect(socket.protocol).toBe('sluice-agent.v1');
  socket.terminate();
  await expect(dialling(['sluice-agent.v3', 'sluice-agent.v2'])).rejects.toThrow(
    'Sluice speaks sluice-agent.v3, sluice-agent.v2 and this agent sluice-agent.v1',
  );
});

test('the agent follows no redirect', async () => {
  const { first } = await connectedFleet();
  const location = `${first.url}/agent/tunnel`;
  const { port } = await listen(http.createServer((_, response) => response.writeHead(307, { location }).end()));
  await expect(
    dial({ server: new URL(`http://127.0.0.1:${port}`), env: {}, signal: AbortSignal.any([]) }),
  ).rejects.toThrow('status 307');
});

test.each([http, https])('a request that offers another upgrade is answered as any other (%#)', async (module) => {
  const tls = await certificate('server');
  const server = module.createServer(tls, (request, response) => request.pipe(response));
  const { port } = await (await agentFleet()).replica({ server });
  const headers = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };
  const request = module.request({ host: '127.0.0.1', port, method: 'POST', ca: tls.cert, headers }).end('a body');
  expect(await text((await once(request, 'response'))[0])).toBe('a body');
});

test('a management cluster is reached through the agent of the Cluster that its connection names', async () => {
  const { connections } = await (await connectedFleet()).connect(undefined, 'shop-2');
  const { client } = await connections.to({ agentOf: 'shop-1' });
  expect(await client.call('GET', '/apis')).toMatchObject({ url: '/apis' });
});
