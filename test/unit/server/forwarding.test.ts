// A replica that does not lead passes the API's requests on to the one that does.
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { defaultRates } from '../../../src/server/api/limits.ts';
import { answerReplicas, forwardToLeader } from '../../../src/server/replicas/forwarding.ts';
import { PeerListener } from '../../../src/server/replicas/peer-listener.ts';
import { resource } from '../../support/cli/workspace.ts';
import { apiOn, callerAt } from '../../support/servers/sluice-api.ts';
import { Simulation } from '../../support/simulation/simulation.ts';

async function peerOn(secrets) {
  const peers = new PeerListener({ listen: { host: '127.0.0.1', port: 0 } }, secrets);
  onTestFinished(() => peers.close());
  await peers.listen();
  const { host, port } = await peers.address();
  return Object.assign(peers, { at: `${host}:${port}` });
}

/** The two replicas have different stores here, so that an answer shows which of them gave it. */
async function twoReplicas(options = {}) {
  const [leading, following] = await Promise.all(
    ['all-leader', 'all-follower'].map((name) =>
      Simulation.of({ clusters: [name], stages: { all: {} }, resources: [resource('Fleet', 'retail', {})] }),
    ),
  );
  const leader = await apiOn(leading.runtime, options);
  const [theirs, ours] = [await peerOn(leading.store.secrets), await peerOn(leading.store.secrets)];
  theirs.services.set('/api', answerReplicas(leader.server));
  const connect = () => ours.dial(theirs.at, '/api', new AbortController().signal).catch(() => undefined);
  const follower = await apiOn(following.runtime, {
    forward: (asked, reply) => forwardToLeader(asked, reply, connect),
  });
  return { leading, leader, follower, theirs, through: (role) => callerAt(follower.url, leader.tokens[role]) };
}

const namesIn = ({ items }) => items.map(({ name }) => name);

test('the leader answers reads and controls, with its own check of the caller', async () => {
  const { leading, follower, through } = await twoReplicas();
  const pause = { params: { name: 'all-leader' }, body: { reason: 'déjà vu' } };
  expect(namesIn(await through('viewer')('GET /clusters'))).toEqual(['all-leader']);
  expect((await follower.operator('GET /clusters')).status).toBe(401);
  expect((await through('viewer')('POST /clusters/:name/pause', pause)).status).toBe(403);
  expect((await through('operator')('POST /clusters/:name/pause', pause)).status).toBe(200);
  expect((await leading.store.audit.list({ limit: 1 }))[0]).toMatchObject({
    reason: expect.stringContaining('déjà vu'),
  });
});

test('an event stream passes through while it is open', async () => {
  const { leader, follower } = await twoReplicas();
  const headers = { authorization: `Bearer ${leader.tokens.viewer}` };
  const reader = (await fetch(`${follower.url}/api/v1/events`, { headers })).body.getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toContain('"type":"reset"');
  await reader.cancel();
});

test('without a leader the replica answers by itself, but never repeats a write that may have arrived', async () => {
  const { follower, theirs } = await twoReplicas();
  theirs.services.set('/api', (connection) => connection.once('data', () => connection.destroy()));
  const pause = { params: { name: 'all-follower' }, body: {} };
  expect(namesIn(await follower.viewer('GET /clusters'))).toEqual(['all-follower']);
  expect(await follower.operator('POST /clusters/:name/pause', pause)).toMatchObject({
    status: 503,
    message: expect.stringContaining('check whether it has taken effect'),
  });
  theirs.close();
  expect((await follower.operator('POST /clusters/:name/pause', pause)).status).toBe(200);
});

test("a rate limit counts the client's own address, which a client cannot choose", async () => {
  const { leader, follower } = await twoReplicas({ rates: { ...defaultRates, perAddress: 1 } });
  let tries = 0;
  const statusFrom = (localAddress, url) =>
    new Promise((resolve) => {
      const headers = { 'sluice-client-address': `10.0.0.${++tries}` };
      request(`${url}/api/v1/me`, { localAddress, headers }, (reply) => resolve(reply.resume().statusCode)).end();
    });
  const statuses = [];
  for (const [from, { url }] of [
    ['2', follower],
    ['3', follower],
    ['2', follower],
    ['3', leader],
  ])
    statuses.push(await statusFrom(`127.0.0.${from}`, url));
  expect(statuses).toEqual([401, 401, 429, 429]);
});

test('a process that lacks the key of the store reaches no service', async () => {
  const { theirs } = await twoReplicas();
  const other = await Simulation.of({ clusters: [], stages: { all: {} } });
  const stranger = await peerOn(other.store.secrets);
  await expect(stranger.dial(theirs.at, '/api', new AbortController().signal)).rejects.toThrow('cannot connect');
});
