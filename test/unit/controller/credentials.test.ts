// The real connections and credential worker, toward a scripted API server. The widget's driver stands for any other.

import { expect, onTestFinished, test } from 'vitest';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { readCredential } from '../../../src/model/resources/registration.ts';
import { kubeconfigOf, storeCredential } from '../../../src/onboarding/credential.ts';
import { createConnections } from '../../../src/providers/connections.ts';
import { base64, reply, scriptedServer } from '../../support/servers/api-server.ts';
import { Simulation, secret } from '../../support/simulation/simulation.ts';

const ref = { name: 'a-credential', key: 'kubeconfig' };
const hours = (count) => count * 3_600_000;

/** Cluster all-a has a widget, and a token that is due for renewal in half an hour. */
async function registered({ bootstrap, onboarder } = {}) {
  const server = await scriptedServer(({ url, headers }, response) => {
    if (headers.authorization === 'Bearer refused') reply(response, 401);
    else if (url.endsWith('/token'))
      reply(response, 200, { spec: { expirationSeconds: 24 * 3600 }, status: { token: 'renewed' } });
    else reply(response, 200, { metadata: { uid: 'uid-all-a' } });
  });
  const fleet = await Simulation.of({ clusters: [], stages: { all: {} }, onboarder });
  const { secrets } = fleet.store;
  const connections = createConnections({ kubeconfigPaths: [], secrets, env: {} });
  onTestFinished(() => connections.close());
  Object.assign(fleet.controllerOptions, {
    connections,
    probe: (...args) => connections.probe(...args),
    renewCredential: (...args) => connections.renewCredential(...args),
    release: (name) => connections.release(name),
  });
  const route = { server: server.url, 'certificate-authority-data': base64(server.ca) };
  const after = (ms) => new Date(fleet.clock.now() + ms).toISOString();
  const terms = { cluster: 'all-a', identity: 'uid-all-a', account: 'sluice', tokenLifetime: '24h' };
  const registration = { ...terms, allowEscalation: false, renews: after(hours(0.5)), expires: after(hours(12)) };
  const store = (token, more) =>
    storeCredential(secrets, { ref, registration, kubeconfig: kubeconfigOf('a', { ...route, ...more }, token) });
  await store('first');
  await fleet.apply(secret('admin', 'x'), fleet.cluster('all-a', { connection: { secretRef: ref }, bootstrap }));
  await fleet.edit({ version: '1' });
  await fleet.run('10m');
  const looks = [];
  fleet.hooks.observing = ({ id }) => looks.push(id);
  server.requests.length = 0;
  return Object.assign(fleet, {
    connections,
    looks,
    storeToken: store,
    requests: () => server.requests.map(({ url, headers }) => `${url.split('/').at(-1)} ${headers.authorization}`),
    credential: () => readCredential(secrets, { secretRef: ref }),
    member: () => fleet.controller.cache.clusters.get('all-a').member,
  });
}

/** Does nothing but count its proposals, for each of which the real one reads what every change needs. */
function countingOnboarder() {
  const self = {
    proposals: 0,
    onboardings: 0,
    async propose() {
      self.proposals++;
      await self.whileProposing?.();
      return { findings: [] };
    },
    async onboard() {
      self.onboardings++;
      return { registration: { identity: 'uid-all-a' }, changed: false };
    },
    release: async () => {},
  };
  return self;
}
const bootstrap = { secretRef: { name: 'admin', key: 'value' } };

test('a Secret that nothing reads causes no request, and wakes no Delivery', async () => {
  const fleet = await registered();
  await fleet.apply(secret('unrelated', 'x'));
  await fleet.run('5m');
  expect([fleet.requests(), fleet.looks]).toEqual([[], []]);
});

test('the renewal of a token wakes no Delivery, and has no role worked out again', async () => {
  const onboarder = countingOnboarder();
  const fleet = await registered({ bootstrap, onboarder });
  const { proposals } = onboarder;
  await fleet.run('30m');
  expect(fleet.requests()).toEqual(['kube-system Bearer first', 'token Bearer first', 'kube-system Bearer renewed']);
  expect([fleet.looks, onboarder.proposals]).toEqual([[], proposals]);
  await fleet.run('30m');
  expect(onboarder.proposals).toBe(proposals + 1);
});

test('a token that the cluster refuses makes it unreachable at once', async () => {
  const fleet = await registered();
  await fleet.storeToken('refused');
  await fleet.run();
  expect((await fleet.rollout()).cluster['all-a'].state).toBe('Unreachable');
  await fleet.storeToken('mended');
  await fleet.run();
  expect((await fleet.rollout()).cluster['all-a'].state).toBe('Done');
});

test('a kubeconfig that changes more than its credential has the Deliveries look again', async () => {
  const fleet = await registered();
  await fleet.storeToken('first', { 'disable-compression': true, 'insecure-skip-tls-verify': true });
  await fleet.run();
  expect(fleet.looks).not.toEqual([]);
});

test('a renewal does not bring back a credential that was deregistered after it was last read', async () => {
  const fleet = await registered();
  const { secrets } = fleet.store;
  const { get } = secrets;
  secrets.get = async (name) => {
    const found = await get(name);
    if (!fleet.requests().includes('token Bearer first')) return found;
    secrets.get = get;
    await secrets.delete(name);
    return found;
  };
  await fleet.run('30m');
  expect(await get(ref.name)).toBeUndefined();
});

test('a cluster that is deregistered while its role is being worked out is not onboarded again', async () => {
  const onboarder = countingOnboarder();
  const fleet = await registered({ bootstrap, onboarder });
  const { onboardings } = onboarder;
  onboarder.whileProposing = async () => {
    await fleet.store.secrets.delete(ref.name);
    await fleet.store.delete(await fleet.store.get(clusterType, 'all-a'));
  };
  await fleet.run('1h');
  expect([await fleet.credential(), onboarder.onboardings]).toEqual([undefined, onboardings]);
});

test('the link to a deleted cluster is closed, but not under an action that is using it', async () => {
  const fleet = await registered();
  const member = fleet.member();
  const kube = await fleet.connections.of(member);
  const { acting } = fleet.hooks;
  let linkAtEnd;
  fleet.hooks.acting = async (...args) => {
    await acting(...args);
    await fleet.delete('Cluster', 'all-a');
    await fleet.apply(secret('later', 'x'));
    await kube.client.call('GET', '/version');
    linkAtEnd = await fleet.connections.of(member);
  };
  await fleet.edit({ version: '2' });
  await fleet.run('1m');
  expect(linkAtEnd).toBe(kube);
  await expect(kube.client.call('GET', '/version')).rejects.toThrow();
  expect(await fleet.connections.of(member)).not.toBe(kube);
});
