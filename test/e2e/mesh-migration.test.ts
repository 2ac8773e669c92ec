import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { changeKinds } from '../../src/changes/index.ts';
import { describeMesh } from '../../src/changes/mesh/operations/describe.ts';
import { drive } from '../../src/operations/run/drive.ts';
import { statusReportOf } from '../../src/operations/status/status.ts';
import { SqliteStore } from '../../src/store/sqlite/store.ts';
import { systemClock } from '../../src/system/time/clock.ts';
import { apiGateway, app, injectedGateway, meshedCluster, migrationWorkspace, rev } from '../support/mesh/migration.ts';
import { sandbox } from '../support/sandbox/fleet.ts';

/** Drives in this process, so as to keep every condition that a reader could have seen at any write. */
async function driveAndListen(root) {
  const store = await SqliteStore.open(join(root, '.sluice'), systemClock);
  const ending = new AbortController();
  const [seen, errors] = [{}, []];
  let cache;
  const listen = () => {
    for (const fleet of cache ? describeMesh(statusReportOf(cache, Date.now())).fleets : []) {
      for (const { name = 'fleet', conditions } of [fleet, ...fleet.clusters]) {
        const code = conditions.at(-1)?.code.replace('MODERNIZATION_', '');
        if (code && seen[name]?.at(-1) !== code) seen[name] = [...(seen[name] ?? []), code];
      }
    }
  };
  const updateStatus = store.updateStatus.bind(store);
  store.updateStatus = (...args) => {
    listen();
    return updateStatus(...args);
  };
  const env = { ...process.env, SLUICE_HELM: sandbox.helm4 };
  const runtime = {
    actor: 'tester',
    store,
    clock: systemClock,
    kinds: changeKinds,
    kubeconfigPaths: [sandbox.kubeconfig],
    scratch: join(root, 'scratch'),
    env,
    signal: ending.signal,
  };
  const driving = drive(
    runtime,
    { parallel: 8, onError: (subject, error) => errors.push(`${subject}: ${error.stack}`) },
    (controller, signal) => {
      cache = controller.cache;
      return once(signal, 'abort');
    },
  );
  onTestFinished(async () => {
    ending.abort();
    await driving;
    await store.close();
  });
  const last = (name) => {
    listen();
    return seen[name]?.at(-1);
  };
  return { seen, errors, last };
}

test('a fleet of three passes through every condition, moves no pod before all are prepared, and waits for a StatefulSet', async () => {
  const clusters = await Promise.all(['dev-1', 'int-1', 'ope-1'].map((name) => meshedCluster(name)));
  const [dev, int, ope] = clusters;
  await Promise.all([
    dev.namespace('shop', { [rev]: 'old' }, app('Deployment/web', { replicas: 2 }), app('Deployment/held')),
    int.namespace('shop', { 'istio-injection': 'enabled' }, app('Deployment/web')),
    ope.namespace('shop', { [rev]: 'stable' }, app('Deployment/web'), app('StatefulSet/db')),
  ]);
  await expect
    .poll(() => Promise.all(clusters.map((each) => each.proxies())))
    .toEqual([
      { 'shop/web': 'old,old', 'shop/held': 'old' },
      { 'shop/web': 'old' },
      { 'shop/web': 'old', 'shop/db': 'old' },
    ]);
  await dev.kubectl(['rollout', 'pause', 'deployment/held', '-n', `${dev.id}-shop`]);
  const log = [];
  for (const each of clusters) {
    await each.logPods(log);
    const isNew = ({ metadata }) => metadata.name === 'istiod-new';
    const note = ({ object }) =>
      object.status.availableReplicas &&
      !log.includes(`${each.context} prepared`) &&
      log.push(`${each.context} prepared`);
    await each.watch('/apis/apps/v1/namespaces/istio-system/deployments', note, isNew);
  }
  const { root, writeMigration, expecting, sluice, json, conditions } = migrationWorkspace({
    'ope-1': 'late',
    'int-1': undefined,
    'dev-1': 'early',
  });
  writeMigration({ fleets: [], finalizeAfter: '2s' });
  await expecting(0, 'apply -f fleet.yaml');
  const { seen, errors, last } = await driveAndListen(root);

  await expect.poll(() => last('fleet')).toBe('INCOMPATIBLE');
  expect((await conditions())['dev-1']).toMatchObject({
    severity: 'ERROR',
    details: expect.stringMatching(/Deployment \S+\/held spec\.paused/),
  });
  await dev.kubectl(['rollout', 'resume', 'deployment/held', '-n', `${dev.id}-shop`]);
  await expect.poll(() => last('fleet')).toBe('COMPATIBLE');
  expect(log).toEqual([]);

  writeMigration({
    fleets: [],
    finalizeAfter: '2s',
    scheduled: true,
    notice: { from: 'Now', fleet: '2s', cluster: '1s' },
  });
  expect((await json('plan -f fleet.yaml')).findings.map(({ code }) => code)).toContain('ShortSoak');
  await expecting(0, 'apply -f fleet.yaml');
  await expect.poll(async () => (await json('status')).rollouts[0].reason, { interval: 1500 }).toBe('NotReadyForPass');
  expect(log).toEqual([
    ...['dev-1 prepared', 'int-1 prepared', 'ope-1 prepared'],
    ...['dev-1 shop/held new', 'dev-1 shop/web new', 'dev-1 shop/web new', 'int-1 shop/web new', 'ope-1 shop/web new'],
  ]);
  const command = `kubectl -n ${ope.id}-shop rollout restart statefulset/db`;
  expect((await sluice('mesh describe istio')).stdout).toContain(command);
  for (const each of clusters) {
    expect(await each.releases()).toEqual(['istiod-new', 'istiod-old']);
    expect(await each.labels()).toMatchObject({ 'istio-revision-tag-default': 'old istiod-old/inject' });
  }

  await ope.kubectl(command.split(' ').slice(1));
  await expect.poll(() => last('fleet')).toBe('FINALIZED');
  for (const each of clusters) {
    expect(await each.releases()).toEqual(['istiod-new']);
    expect(Object.values(await each.proxies()).join()).toMatch(/^new(,new)*$/);
    expect(await each.labels()).toEqual({
      shop: each === ope ? `${rev}=stable` : `${rev}=new`,
      'istio-revision-tag-default': 'new istiod-new/inject',
      'istio-revision-tag-stable': 'new istiod-new/inject',
      'istiod-default-validator': 'new istiod-new/validate',
    });
  }
  const steps = ['SCHEDULED', 'PREPARING', 'PREPARED', 'MIGRATING_WORKLOADS', 'COMPLETED'];
  expect(seen).toEqual({
    fleet: ['INCOMPATIBLE', 'COMPATIBLE', 'WILL_BE_SCHEDULED', 'MODERNIZING', 'MODERNIZED', 'FINALIZED'],
    'dev-1': ['INCOMPATIBLE', ...steps],
    'int-1': steps,
    'ope-1': steps,
  });
  expect((await expecting(1, 'rollback mesh/istio --scope retail')).stderr).toContain('cannot be undone');
  expect(errors).toEqual([]);
});

test('a stall resumes by itself, kill -9 restarts nothing twice, and a rollback from the soak leaves all as it began', async () => {
  const dev = await meshedCluster('dev-1', { gatewayApi: true });
  await Promise.all([
    dev.namespace(
      'a',
      { [rev]: 'old' },
      app('Deployment/one'),
      app('Deployment/two'),
      app('Deployment/out', { labels: { 'sidecar.istio.io/inject': 'false' } }),
    ),
    dev.namespace('b', { 'istio-injection': 'enabled' }, app('Deployment/three')),
    dev.namespace(
      'c',
      {},
      app('Deployment/four', { labels: { [rev]: 'old' } }),
      injectedGateway('ingress', { 'sidecar.istio.io/inject': 'true' }),
    ),
    dev.namespace('d', { [rev]: 'stable' }, app('Deployment/five'), apiGateway('edge')),
  ]);
  const meshed = ['a/one', 'a/two', 'b/three', 'c/four', 'd/edge', 'd/five', 'c/ingress'];
  const allOn = (revision) => ({ ...Object.fromEntries(meshed.map((name) => [name, revision])), 'a/out': 'none' });
  await expect.poll(dev.proxies).toEqual(allOn('old'));
  const began = await dev.labels();
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'full' }, spec: { hard: { pods: '1' } } };
  await dev.put('b', quota);
  const { writeMigration, expecting, sluice, conditions } = migrationWorkspace({ 'dev-1': undefined });
  const log = [];
  await dev.logPods(log);
  writeMigration({ waves: { sizes: [1, '100%'], soak: '0s' } });

  // It dies at the first write of the second wave, before it could store that the wave was sent.
  const doomed = sluice('run -f fleet.yaml');
  await dev.watch('/api/v1/namespaces', ({ object }) => object.metadata.name.endsWith('-b') && doomed.kill('SIGKILL'));
  expect((await doomed).signal).toBe('SIGKILL');
  const serving = sluice('serve --listen 127.0.0.1:0');
  const poll = (name) => expect.poll(async () => (await conditions())[name], { interval: 1000 });
  await poll('dev-1').toMatchObject({
    code: 'MODERNIZATION_STALLED',
    severity: 'WARNING',
    details: expect.stringMatching(/three cannot create pods.*exceeded quota/),
  });
  expect(await dev.proxies()).toMatchObject({ 'b/three': 'old', 'd/five': 'old', 'd/edge': 'old' });

  await dev.kubectl(['delete', 'resourcequota/full', '-n', `${dev.id}-b`]);
  await poll('fleet').toMatchObject({ code: 'MODERNIZATION_MODERNIZED' });
  expect(await dev.proxies()).toEqual(allOn('new'));
  const order = log.map((line) => line.replace('dev-1 ', '').replace(' new', ''));
  expect([order[0], ...order.slice(1, 4).sort(), ...order.slice(4)]).toEqual(meshed);

  writeMigration({ fleets: [{ name: 'retail', strategy: 'Deferred' }] });
  await expecting(0, 'apply -f fleet.yaml');
  await poll('dev-1').toMatchObject({ code: 'MODERNIZATION_ABORTED' });
  expect(await dev.labels()).toEqual(began);
  expect(await dev.proxies()).toEqual(allOn('old'));
  expect(await dev.releases()).toEqual(['istiod-old']);
  serving.kill('SIGTERM');
  expect((await serving).stderr).toMatch(/RolloutRollingBack.*ClusterRollingBack.*ClusterRolledBack/s);
});
