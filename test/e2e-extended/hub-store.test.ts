import { randomBytes, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { pino } from 'pino';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { addonType } from '../../src/changes/addon/spec/schema.ts';
import { changeKinds } from '../../src/changes/index.ts';
import { fleetType } from '../../src/model/resources/fleet.ts';
import { rolloutType } from '../../src/model/resources/rollout.ts';
import { digestOf } from '../../src/model/values/digest.ts';
import { ApiCertificate } from '../../src/server/tls/api-certificate.ts';
import { WebhookCertificate } from '../../src/server/tls/webhook-certificate.ts';
import { startWebhook } from '../../src/server/webhook.ts';
import { LockHeld, MissingContent } from '../../src/store/contract.ts';
import { formatVersion } from '../../src/store/format.ts';
import { splitContent } from '../../src/system/files/content-parts.ts';
import { systemClock } from '../../src/system/time/clock.ts';
import { resource } from '../support/cli/workspace.ts';
import { hubNamespace, startHub, stoppableAccess } from '../support/sandbox/hub.ts';
import { storeContract, watching } from '../support/store/store-contract.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
beforeEach(() => hub.empty());
afterAll(() => hub?.stop());

const leaseMs = 6000;
const chart = { releaseName: 'web', releaseNamespace: 'web', content: digestOf('chart') };
const addon = (more = {}) => resource('Addon', 'web', { clusterSelector: {}, helmCharts: [{ ...chart, ...more }] });

storeContract((options) => hub.store({ leaseMs, ...options }));

describe('the definitions', () => {
  test.for([
    ['path', { content: undefined, path: './chart' }],
    ['valuesFiles', { valuesFiles: ['values.yaml'] }],
    ['overrides[0].valuesFiles', { overrides: [{ selector: {}, valuesFiles: ['values.yaml'] }] }],
  ])('refuse %s, with no webhook and with validation off', async ([field, more]) => {
    const { stderr } = await hub.apply(addon(more), '--validate=false');
    expect(stderr).toContain(`spec.helmCharts[0].${field}: Invalid value`);
    expect(stderr).toContain('apply the output of sluice render');
  });

  test('let kubectl patch the controls of a Rollout, and nothing else in it', async () => {
    const spec = {
      change: 'addon/web',
      revision: 1,
      scope: 'all',
      fingerprint: 'f',
      summary: 's',
      clusterSelector: {},
    };
    await (await hub.store()).create(rolloutType, resource('Rollout', 'web-1', spec));
    const patch = (edit) =>
      hub.kubectl(['patch', 'sro', 'web-1', '--type=merge', '-p', JSON.stringify({ spec: edit })]);
    await patch({ paused: true, approved: ['ope'] });
    for (const edit of [
      { revision: 2 },
      { content: 'x' },
      { clusterSelector: null },
      { clusterSelector: { cel: 'true' } },
    ]) {
      await expect(patch(edit)).rejects.toThrow(`${Object.keys(edit)} cannot be changed`);
    }
    expect((await hub.json('get', 'sro', 'web-1')).spec).toEqual({ ...spec, paused: true, approved: ['ope'] });
    await expect(patch({ rollback: { to: 1 } })).rejects.toThrow('must be an earlier revision');
    await patch({ rollback: {} });
    await expect(patch({ rollback: null })).rejects.toThrow('a rollback cannot be removed');
    expect((await hub.kubectl(['get', 'sluice'])).stdout).toMatch(/CHANGE +REVISION.*\n.*web-1 +addon\/web +1 +all/);
  });

  test('mark a new change as not yet observed', async () => {
    const created = await (await hub.store()).create(addonType, addon());
    expect([created.status, (await hub.json('get', 'addon', 'web')).status]).toEqual([
      undefined,
      { observedGeneration: -1 },
    ]);
  });
});

test('content from Git counts once all its parts are there, and no sweep takes it', async () => {
  const store = await hub.store();
  const { content } = store;
  const events = await watching(store, []);
  const bytes = randomBytes(400_000);
  const [first, ...rest] = await splitContent(bytes);
  await hub.apply(rest);
  await expect(content.get(digestOf(bytes))).rejects.toThrow(MissingContent);
  await hub.apply(first);
  await expect.poll(() => events.filter(({ type }) => type === 'content')).toHaveLength(3);
  await content.put(bytes);
  await content.sweep({ keep: new Set(), before: Date.now() + 1000 });
  expect((await hub.json('get', 'contents')).items).toHaveLength(3);
  expect((await content.get(digestOf(bytes))).equals(bytes)).toBe(true);
  const edited = await hub.apply({ ...first, spec: { ...first.spec, data: 'AAAA' } });
  expect(edited.stderr).toContain('cannot be changed');
});

test("a Secret made with kubectl keeps its version through a new label, and helm's records stay hidden", async () => {
  const { secrets } = await hub.store();
  await hub.kubectl(['create', 'secret', 'generic', 'login', '--from-literal=password=one']);
  const before = await secrets.get('login');
  await hub.kubectl(['label', 'secret', 'login', 'team=shop']);
  expect(await secrets.get('login')).toEqual({ name: 'login', data: { password: 'one' }, version: before.version });
  const record = 'sh.helm.release.v1.sluice.v1';
  expect(await secrets.get(record)).toBeUndefined();
  await expect(secrets.put({ name: record, data: {} })).rejects.toThrow('is taken by an internal Secret');
});

test('a watch makes up for what happened while the hub was out of reach', async () => {
  const proxy = await stoppableAccess(hub.admin);
  const [store, other] = [await hub.store({ access: proxy.access }), await hub.store()];
  const create = (name) => other.create(fleetType, resource('Fleet', name, {}));
  const [gone, replaced] = [await create('gone'), await create('replaced'), await create('same')];
  const events = await watching(store, [fleetType]);
  const reported = () => events.flatMap(({ type, resource }) => (resource ? `${type} ${resource.metadata.name}` : []));
  await proxy.stop();
  await Promise.all([other.delete(gone), other.delete(replaced)]);
  await Promise.all([create('replaced'), create('new')]);
  await proxy.start();
  await expect.poll(() => reported().slice(3)).toEqual(['removed gone', 'removed replaced', 'put replaced', 'put new']);
});

describe('the lease', () => {
  async function takenInTheEnd(store) {
    for (;;) {
      try {
        return await store.lock('second');
      } catch (error) {
        if (!(error instanceof LockHeld)) throw error;
      }
    }
  }

  test('is lost to a holder that is cut off before another can take it', async () => {
    const proxy = await stoppableAccess(hub.account);
    const first = await (await hub.store({ access: proxy.access, leaseMs })).lock('first');
    await proxy.stop();
    const second = await takenInTheEnd(await hub.store({ access: hub.account, leaseMs }));
    expect(first.lost.reason.message).toBe('the lease could not be renewed in time');
    await proxy.start();
    await first.release();
    expect((await hub.json('get', 'lease', 'sluice')).spec).toMatchObject({
      holderIdentity: 'second',
      leaseTransitions: 2,
    });
    await second.release();
  });

  test('is lost to its holder before another can take it, when someone has deleted it', async () => {
    const [leader, other] = await Promise.all([hub.store({ leaseMs }), hub.store({ leaseMs })]);
    const first = await leader.lock('first');
    await other.client.call('DELETE', `/apis/coordination.k8s.io/v1/namespaces/${hubNamespace}/leases/sluice`);
    const second = await other.lock('second');
    expect(first.lost.reason?.message).toBe('the lease was taken or deleted');
    await second.release();
  });

  test('is lost when someone writes another holder into it', async () => {
    const lock = await (await hub.store({ leaseMs })).lock('first');
    const losing = once(lock.lost, 'abort');
    await hub.kubectl(['patch', 'lease', 'sluice', '-p', '{"spec":{"holderIdentity":"other"}}']);
    await losing;
    expect(lock.lost.reason.message).toBe('the lease was taken or deleted');
  });
});

test('a hub of a newer format is refused untouched', async () => {
  await hub.store();
  const setFormat = (format) =>
    hub.kubectl(['patch', 'configmap', 'sluice-format', '-p', `{"data":{"format":"${format}"}}`]);
  await setFormat(formatVersion + 1);
  const before = await hub.json('get', 'configmaps,leases');
  await expect(hub.store()).rejects.toThrow(`has format ${formatVersion + 1}, and this Sluice reads up to`);
  expect(await hub.json('get', 'configmaps,leases')).toEqual(before);
  await setFormat(formatVersion);
});

test("the chart's account can write Sluice's resources, as a Source must, and nothing else of the hub", async () => {
  const may = async (...args) => {
    const who = `--as=system:serviceaccount:${hubNamespace}:sluice`;
    return (await hub.kubectl(['auth', 'can-i', who, ...args], { reject: false })).stdout;
  };
  const asked = [
    ['get', 'secrets', '-n', 'kube-system'],
    ['create', 'clusterrolebindings'],
    ['patch', 'customresourcedefinitions'],
    ['deletecollection', 'addons'],
    ['create', 'pods'],
  ];
  for (const args of asked) expect([args, await may(...args)]).toEqual([args, 'no']);
  for (const args of [
    ['patch', 'addons', '--subresource=status'],
    ['create', 'sequences'],
    ['delete', 'addons'],
  ])
    expect([args, await may(...args)]).toEqual([args, 'yes']);
});

test('replicas share one certificate and renew it without a moment in which the hub distrusts them', async () => {
  const day = 86_400_000;
  let now = Date.now() - 300 * day;
  const store = await hub.store({ access: hub.account });
  const replicas = [0, 1].map(() => new WebhookCertificate(store, { now: () => now }));
  const refreshAll = () => Promise.all(replicas.map((each) => each.refresh()));
  const [old, other] = await refreshAll();
  expect(other).toEqual(old);
  expect(await store.secrets.list()).toEqual([]);

  now = Date.now();
  expect(await replicas[0].refresh()).toEqual(old);
  const [renewed, same] = await refreshAll();
  expect(same).toEqual(renewed);
  expect(Date.parse(new X509Certificate(renewed.cert).validTo) - now).toBeGreaterThan(360 * day);
  await hub.install();
  for (const identity of [old, renewed]) {
    const address = { host: '127.0.0.1', port: hub.webhookPort };
    const serving = { address, certificate: { refresh: async () => identity }, log: pino({ enabled: false }) };
    const webhook = await startWebhook({ kinds: changeKinds, clock: systemClock, store }, serving);
    const { stderr } = await hub.apply(resource('Fleet', 'shop', {}), '--dry-run=server');
    await webhook.close();
    expect(stderr).toBe('');
  }
});

test("replicas renew the API's certificate under one authority, which no resource can read", async () => {
  const day = 86_400_000;
  let now = Date.now();
  const store = await hub.store({ access: hub.account });
  const replicas = [0, 1].map(() => new ApiCertificate(store, ['sluice.example.com'], { now: () => now }));
  const refreshAll = async () =>
    (await Promise.all(replicas.map((each) => each.refresh()))).map(({ cert }) => new X509Certificate(cert));
  const authority = async () => new X509Certificate((await hub.json('get', 'configmap/sluice-ca')).data['ca.crt']);
  const first = await refreshAll();
  const trusted = await authority();
  expect(await store.secrets.get('sluice-ca')).toBeUndefined();
  now += 59 * day;
  expect((await refreshAll()).map(String)).toEqual(first.map(String));
  now += 2 * day;
  const renewed = await refreshAll();
  for (const each of renewed) expect(Date.parse(each.validTo) - now).toBeGreaterThan(89 * day);
  for (const each of [...first, ...renewed])
    expect([each.verify(trusted.publicKey), each.checkHost('sluice.example.com')]).toEqual([
      true,
      'sluice.example.com',
    ]);

  await hub.kubectl(['delete', 'secret/sluice-ca']);
  for (const each of await refreshAll())
    expect([each.verify(trusted.publicKey), each.verify((await authority()).publicKey)]).toEqual([false, true]);
});
