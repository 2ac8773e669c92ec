import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { dial } from '../../../src/agent/dial.ts';
import { prove } from '../../../src/agent/protocol.ts';
import { agentEndOf } from '../../../src/agent/session.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { createAgentToken, revokeAgent, rotateAgentKey } from '../../../src/operations/agents/agents.ts';
import { exportState } from '../../../src/operations/backup/export.ts';
import { restore } from '../../../src/operations/backup/restore.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { agentFleet, apiServer, connectedFleet, soon, startAgent } from '../../support/agent/in-process.ts';
import { resource } from '../../support/cli/workspace.ts';
import { VirtualClock } from '../../support/simulation/clock.ts';

const shop = { cluster: 'shop-1' };
const keysIn = (api) => JSON.parse(Buffer.from(api.secret.data['keys.json'], 'base64').toString());

test('a token enrols one agent, whose later pods need none, and is stored and logged nowhere', async () => {
  const { api, first, spent, agent, runtime, actions, connect } = await connectedFleet();
  await startAgent(await apiServer(), first.url, { token: spent }).says('its token has been used');
  await agent.stop();
  await startAgent(api, first.url).connected();

  expect(await (await connect()).probe()).toBe(api.identity);
  expect(await actions()).toEqual(['ana AgentTokenCreated', 'agent:shop-1 AgentEnrolled']);
  const everything = JSON.stringify([await exportState(runtime, { withSecrets: true }), agent.lines]);
  for (const secret of [spent.slice(-64), keysIn(api)[0].privateKey.split('\n')[1]])
    expect(everything).not.toContain(secret);
});

test('of two clusters that offer one token to two replicas at once, one is enrolled', async () => {
  const fleet = await agentFleet();
  const token = await fleet.token();
  const sites = await Promise.all([1, 2].map(async () => [await apiServer(), (await fleet.replica()).url]));
  const agents = sites.map(([api, url]) => startAgent(api, url, { token }));
  await soon(() => agents.map(({ lines }) => lines[0]?.split(' ')[1]).sort()).toEqual(['refused', 'to']);
  expect(await fleet.actions()).toEqual(['ana AgentTokenCreated', 'agent:shop-1 AgentEnrolled']);
});

test('two pods that start together share one key', async () => {
  const fleet = await agentFleet();
  const [api, token] = [await apiServer(), await fleet.token()];
  const replicas = [await fleet.replica(), await fleet.replica()];
  await Promise.all(replicas.map(({ url }) => startAgent(api, url, { token }).connected()));
  expect(keysIn(api)).toHaveLength(1);
  expect((await fleet.statusOf()).tunnels).toHaveLength(2);
});

test('an agent whose enrolment was stored but never answered gets in with its key', async () => {
  const fleet = await agentFleet();
  const { store } = fleet;
  let hasFailed = false;
  const losingOneReply = {
    ...Object.fromEntries(['get', 'watch'].map((name) => [name, store[name].bind(store)])),
    secrets: store.secrets,
    async updateStatus(...args) {
      const written = await store.updateStatus(...args);
      if (hasFailed) return written;
      hasFailed = true;
      throw new Error('the reply was lost');
    },
  };
  const token = await fleet.token();
  const agent = startAgent(await apiServer(), (await fleet.replica({ store: losingOneReply })).url, { token });
  await agent.connected();
  expect(agent.lines[0]).toContain('the tunnel was closed');
  expect(await fleet.statusOf()).toMatchObject({ tunnels: [{}] });
});

test('a token that has expired, was replaced or names another Cluster is refused', async () => {
  const clock = new VirtualClock();
  const fleet = await agentFleet({ clock });
  const { url } = await fleet.replica();
  const [replaced, token] = [await fleet.token(), await fleet.token(), await fleet.token('shop-2')];
  const offering = async (each) => startAgent(await apiServer(), url, { token: each });
  for (const each of [replaced, token.replace('shop-1', 'shop-2'), token.replace('shop-1', 'nowhere')])
    await (await offering(each)).says('its token has been used, replaced or revoked');
  clock.jump(3_600_000);
  await (await offering(token)).says('its token has expired');
  expect([(await fleet.statusOf()).key, (await fleet.statusOf('shop-2')).key]).toEqual([undefined, undefined]);
});

test('a token is refused for a Cluster without an agent, and for a lifetime out of range', async () => {
  const { runtime, store, actions } = await agentFleet();
  await store.create(clusterType, resource('Cluster', 'dev-1', { connection: { context: 'dev-1' } }));
  await expect(createAgentToken(runtime, { cluster: 'dev-1' })).rejects.toThrow('first give it connection: {agent');
  await expect(createAgentToken(runtime, { cluster: 'shop1' })).rejects.toThrow('did you mean "shop-1"');
  for (const lifetime of ['0s', '91d', 'soon'])
    await expect(createAgentToken(runtime, { ...shop, lifetime })).rejects.toThrow('--lifetime');
  expect(await actions()).toEqual([]);
});

/** Dials Sluice as an agent of the test's own making would, and returns the verdict on its `proofs`. */
async function verdictOn(url, identity, proofs) {
  const socket = await dial({ server: new URL(url), env: {}, signal: new AbortController().signal });
  const { session, close } = agentEndOf(socket, systemClock);
  onTestFinished(close);
  socket.resume();
  const [identify] = await once(session, 'stream');
  const { challenge } = await json(identify.iterator({ destroyOnReturn: false }));
  identify.respond({ ':status': 200 });
  identify.end(
    JSON.stringify({ identity, process: 'p', hostname: 'h', version: '9', proofs: proofs(challenge), added: 1 }),
  );
  const [verdict] = await once(session, 'stream');
  return json(verdict.on('error', () => {}).iterator({ destroyOnReturn: false }));
}

test('a proof counts only for its own key, cluster and challenge', async () => {
  const { api, first, token } = await connectedFleet();
  await startAgent(await apiServer(), first.url, { token: await token('shop-2') }).connected();
  const [own] = keysIn(api);
  const privateKey = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  const verdict = (proof) => verdictOn(first.url, api.identity, (challenge) => [proof(challenge)]);
  expect(await verdict((challenge) => prove(own, challenge))).toEqual(shop);
  for (const forged of [
    () => prove(own, 'an earlier challenge'),
    (challenge) => prove({ ...own, cluster: 'shop-2' }, challenge),
    (challenge) => prove({ ...own, cluster: 'nowhere' }, challenge),
    (challenge) => ({ ...prove({ ...shop, privateKey }, challenge), publicKey: prove(own, '').publicKey }),
  ])
    expect(await verdict(forged)).toEqual({ refusal: 'its key has been revoked or is not known', needsToken: true });
});

test('an enrolment is bound to one cluster, and a cluster to one enrolment', async () => {
  const { api, first, token, runtime, connect } = await connectedFleet();
  const copy = Object.assign(await apiServer(), { secret: api.secret });
  await startAgent(copy, first.url).says('shop-1 has enrolled in another cluster');
  const twin = Object.assign(await apiServer(), { identity: api.identity });
  await startAgent(twin, first.url, { token: await token('shop-2') }).says('is registered under another name');
  const mistaken = startAgent(await apiServer(), first.url, { token: await token() });
  await mistaken.says('shop-1 has enrolled in another cluster');
  await mistaken.stop();

  api.identity = 'rebuilt';
  const { probe } = await connect();
  await expect(probe()).rejects.toThrow('leads to another cluster than the one in which it enrolled');
  await revokeAgent(runtime, shop);
  await startAgent(api, first.url, { token: await token() }).connected();
  expect(await probe()).toBe('rebuilt');
});

test('revoking disconnects the agent on every replica, and a new token gets a new key', async () => {
  const { api, first, replica, agent, runtime, connect, token, statusOf } = await connectedFleet();
  const second = await replica();
  const other = startAgent(api, second.url);
  await other.connected();
  const { key } = await statusOf();
  const { client } = await connect();
  await client.call('GET', '/version');

  await revokeAgent(runtime, shop);
  expect([first.held('shop-1'), second.held('shop-1')]).toEqual([[], []]);
  await Promise.all([agent.says('its token has been used'), other.says('its key has been revoked')]);
  await expect(client.call('GET', '/version')).rejects.toThrow(/its key was revoked at .*"sluice agent token shop-1"/);
  await startAgent(api, first.url, { token: await token() }).connected();
  expect((await statusOf()).key.publicKey).not.toBe(key.publicKey);
});

test('a Cluster that is deleted and applied again does not trust the old key', async () => {
  const { store, agent, first } = await connectedFleet();
  await store.delete(await store.get(clusterType, 'shop-1'));
  expect(first.held('shop-1')).toEqual([]);
  await store.create(clusterType, resource('Cluster', 'shop-1', { connection: { agent: true } }));
  await agent.says('Sluice refused the agent');
});

test('a rotation replaces the key for both pods, and the old key stops working', async () => {
  const { api, first, replica, runtime, statusOf, actions } = await connectedFleet();
  const other = startAgent(api, (await replica()).url);
  await other.connected();
  const stolen = Object.assign(await apiServer(), { secret: api.secret, identity: api.identity });
  await rotateAgentKey(runtime, shop);
  await soon(actions).toContain('agent:shop-1 AgentKeyRotated');
  expect(keysIn(api)).toHaveLength(2);
  expect((await statusOf()).key.publicKey).toBe(prove(keysIn(api)[0], '').publicKey);
  await soon(async () => (await statusOf()).tunnels).toHaveLength(2);
  await startAgent(stolen, first.url).says('its key has been revoked or is not known');
});

test('an agent that was away rotates its key when it is back', async () => {
  const { api, first, agent, runtime, statusOf } = await connectedFleet();
  await agent.stop();
  await rotateAgentKey(runtime, shop);
  const { key } = await statusOf();
  startAgent(api, first.url);
  await soon(async () => (await statusOf()).key.publicKey).not.toBe(key.publicKey);
  expect((await statusOf()).rotationRequested).toBeUndefined();
});

test('an agent gets into a state restored from a backup that has no Secrets and predates a rotation', async () => {
  const { api, agent, runtime, actions } = await connectedFleet();
  const { dump } = await exportState(runtime, { withSecrets: false });
  await rotateAgentKey(runtime, shop);
  await soon(actions).toContain('agent:shop-1 AgentKeyRotated');
  await agent.stop();

  const restored = await agentFleet({ names: [] });
  expect((await restore(restored.runtime, { file: 'dump', text: JSON.stringify(dump) })).findings).toMatchObject([
    { code: 'AgentKeysRestored', message: expect.stringContaining('agents of shop-1 had') },
  ]);
  expect((await restored.statusOf()).tunnels).toBeUndefined();
  await startAgent(api, (await restored.replica()).url).connected();
  expect(await (await restored.connect()).probe()).toBe(api.identity);
});
