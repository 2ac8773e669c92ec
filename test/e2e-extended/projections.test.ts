import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { CachedClient } from '../../src/controller/runtime/cached-client.ts';
import { EventRecorder } from '../../src/controller/runtime/event-recorder.ts';
import { Cache } from '../../src/engine/cache/cache.ts';
import { clusterType } from '../../src/model/resources/cluster.ts';
import { maintenancePolicyType } from '../../src/model/resources/maintenance-policy.ts';
import { pauseType } from '../../src/model/resources/pause.ts';
import { createConnections } from '../../src/providers/connections.ts';
import { SqliteStore } from '../../src/store/sqlite/store.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster, fleetWorkspace, kubectl, kubectlJson, sandbox, uniqueName } from '../support/sandbox/fleet.ts';
import { installProjectionCrds } from '../support/sandbox/projection-crds.ts';
import { projectionReconciler } from '../support/simulation/lone-controller.ts';

/** NodePools have no namespace, so all tests that touch them are in this file. */
const context = 'ope-2';
beforeAll(() => installProjectionCrds(context));

const nights = { timeZone: 'Europe/Paris', windows: [{}], projectTo: ['sveltos', 'karpenter'] };
const theirs = { nodes: '3', schedule: '0 9 * * 1', duration: '1h' };
const winter = { nodes: '0', schedule: '0 5 * * *', duration: '20h' };

async function create(apiVersion, kind, spec, metadata = {}) {
  const name = uniqueName('projected');
  await kubectl(context, ['create', '-f', '-'], {
    input: JSON.stringify({ apiVersion, kind, metadata: { name, ...metadata }, spec }),
  });
  onTestFinished(() => kubectl(context, ['delete', kind, name]));
  return {
    name,
    read: () => kubectlJson(context, ['get', kind, name]),
    patch: (patch) => kubectl(context, ['patch', kind, name, '--type=merge', '-p', JSON.stringify({ spec: patch })]),
    report: (status) =>
      kubectl(context, ['patch', kind, name, '--subresource=status', '--type=merge', '-p', JSON.stringify({ status })]),
  };
}

const nodePool = (budgets) =>
  create('karpenter.sh/v1', 'NodePool', {
    template: { spec: { requirements: [], nodeClassRef: { group: 'example.com', kind: 'Class', name: 'default' } } },
    ...(budgets && { disruption: { consolidateAfter: '1m', budgets } }),
  });
const newSveltosCluster = (spec, metadata) => create('lib.projectsveltos.io/v1beta1', 'SveltosCluster', spec, metadata);
async function sveltosCluster(spec = {}) {
  const created = await newSveltosCluster(spec);
  await created.report({ ready: true });
  return created;
}
const referenceTo = ({ name }) => ({ connection: { context }, namespace: 'default', name });
const budgetsOf = async (pool) => (await pool.read()).spec.disruption.budgets;

/** A store with one reachable cluster under `policy`. Each `reconcile` is by a new worker, as after a restart. */
async function setUp(policy, spec = {}) {
  const clock = { time: Date.parse('2027-03-20T12:00:00Z'), now: () => clock.time };
  const store = SqliteStore.ephemeral(clock);
  const connections = createConnections({ kubeconfigPaths: [sandbox.kubeconfig], secrets: store.secrets, env: {} });
  onTestFinished(() => Promise.all([connections.close(), store.close()]));
  await store.create(maintenancePolicyType, resource('MaintenancePolicy', 'nights', policy));
  await store.create(clusterType, cluster(context, { maintenancePolicy: 'nights', ...spec }));
  const { signal } = new AbortController();
  return {
    clock,
    store,
    async edit(type, change, metadata) {
      const [stored] = await store.list(type);
      await store.update({
        ...stored,
        metadata: { ...stored.metadata, ...metadata },
        spec: { ...stored.spec, ...change },
      });
    },
    projected: async () => (await store.get(clusterType, context)).status?.projected,
    async reconcile() {
      const cache = new Cache([], { trustStored: true });
      for (const type of [maintenancePolicyType, clusterType, pauseType]) {
        for (const stored of await store.list(type)) cache.put(stored);
      }
      const recorder = new EventRecorder(store.audit, clock, 'sluice');
      const cachedClient = new CachedClient(store, cache, signal);
      return projectionReconciler({ cachedClient, recorder, clock, connections, signal }).reconcile(context);
    },
  };
}

test('projections are written once, renewed when the offset changes, and taken out again', async () => {
  const [pool, plain, sveltos] = await Promise.all([nodePool([theirs]), nodePool(), sveltosCluster()]);
  const original = await sveltos.read();
  const sluice = await setUp(nights, { sveltos: referenceTo(sveltos) });
  await sluice.reconcile();
  expect(await budgetsOf(pool)).toEqual([theirs, winter]);
  expect(await budgetsOf(plain)).toEqual([{ nodes: '10%' }, winter]);
  expect((await sveltos.read()).spec.activeWindow).toEqual({ from: '0 1 * * *', to: '0 5 * * *' });

  await pool.patch({ disruption: { budgets: [{ ...winter, duration: '20h0m0s' }, theirs] } });
  const settled = await Promise.all([pool.read(), sveltos.read(), sluice.store.audit.list({ limit: 100 })]);
  expect(settled[2].map(({ reason }) => reason)).toContainEqual(
    expect.stringMatching(/^NodePool\/\S+ now follows maintenance policy \S+\.$/),
  );
  sluice.clock.time = Date.parse('2027-03-28T04:58:00Z');
  const renewal = await sluice.reconcile();
  expect(await Promise.all([pool.read(), sveltos.read(), sluice.store.audit.list({ limit: 100 })])).toEqual(settled);
  expect(renewal).toBe(Date.parse('2027-03-28T05:00:00Z'));

  sluice.clock.time = renewal;
  await sluice.reconcile();
  expect(await budgetsOf(pool)).toEqual([theirs, { ...winter, schedule: '0 4 * * *' }]);
  expect((await sveltos.read()).spec.activeWindow).toEqual({ from: '0 0 * * *', to: '0 4 * * *' });

  // As Sveltos does when the window closes.
  await sveltos.patch({ paused: true });
  await sluice.edit(clusterType, { maintenancePolicy: undefined, sveltos: undefined });
  await sluice.reconcile();
  expect(await budgetsOf(pool)).toEqual([theirs]);
  expect((await pool.read()).metadata.annotations).toBeUndefined();
  expect((await sveltos.read()).spec).toEqual(original.spec);
  expect(await sluice.projected()).toBeUndefined();
  expect(await sluice.reconcile()).toBeUndefined();
});

test('drift is corrected, and exclusions are accepted as budgets', async () => {
  const pool = await nodePool([theirs]);
  const exclusions = [
    { name: 'sales', from: '2027-11-25', until: '2027-11-26T10:30:00Z', scope: 'NoMinorOrNodeUpgrades' },
  ];
  const sluice = await setUp({ ...nights, exclusions, projectTo: ['karpenter'] });
  await sluice.reconcile();
  await pool.patch({ disruption: { budgets: [{ nodes: '1' }, winter] } });
  await sluice.reconcile();
  const sales = { nodes: '0', schedule: '0 23 24 11 *', duration: '35h30m', reasons: ['Drifted'] };
  expect(await budgetsOf(pool)).toEqual([{ nodes: '1' }, winter, sales]);
});

test('nothing is written under a pause, pause --all or Observe', async () => {
  const [pool, sveltos] = await Promise.all([nodePool([theirs]), sveltosCluster()]);
  const before = await Promise.all([pool.read(), sveltos.read()]);
  const sluice = await setUp(nights, { sveltos: referenceTo(sveltos), mode: 'Observe' });
  await sluice.reconcile();
  expect((await sluice.projected()).findings).toMatchObject([
    { code: 'ProjectionWithheld' },
    { object: `NodePool/${pool.name}` },
  ]);
  await sluice.edit(clusterType, { mode: 'Manage' }, { annotations: { 'sluice.dev/pause': 'true' } });
  await sluice.reconcile();
  await sluice.edit(clusterType, {}, { annotations: undefined });
  const pause = await sluice.store.create(pauseType, resource('Pause', 'all', {}));
  await sluice.reconcile();
  expect(await Promise.all([pool.read(), sveltos.read()])).toEqual(before);

  await sluice.store.delete(pause);
  await sluice.reconcile();
  expect(await budgetsOf(pool)).toEqual([theirs, winter]);
  expect((await sluice.projected()).findings).toBeUndefined();
});

test('a SveltosCluster that is no longer named gets its own window back', async () => {
  const activeWindow = { from: '0 20 * * 5', to: '0 7 * * 1' };
  const [first, second] = await Promise.all([sveltosCluster({ activeWindow }), sveltosCluster()]);
  const sluice = await setUp({ ...nights, projectTo: ['sveltos'] }, { sveltos: referenceTo(first) });
  await sluice.reconcile();
  expect((await first.read()).spec.activeWindow.from).toBe('0 1 * * *');
  await sluice.edit(clusterType, { sveltos: referenceTo(second) });
  await sluice.reconcile();
  expect((await first.read()).spec.activeWindow).toEqual(activeWindow);
  expect((await second.read()).spec.activeWindow.from).toBe('0 1 * * *');
});

test('a new SveltosCluster gets its addons before its window', async () => {
  const labels = { pool: uniqueName('new') };
  const sveltos = await newSveltosCluster({}, { labels });
  const config = 'config.projectsveltos.io/v1beta1';
  const clusterProfileSpec = {
    clusterSelector: { matchLabels: labels },
    policyRefs: [{ kind: 'ConfigMap', namespace: 'default', name: 'cni' }],
  };
  const profile = await create(config, 'ClusterProfile', clusterProfileSpec);
  const sluice = await setUp({ ...nights, projectTo: ['sveltos'] }, { sveltos: referenceTo(sveltos) });
  sluice.clock.time = Date.now();
  /** Returns the reason for the wait. Sveltos takes its next step only if no window has paused the cluster. */
  async function awaitedThen(nextStepOfSveltos) {
    const nextCheck = await sluice.reconcile();
    expect((await sveltos.read()).spec.activeWindow).toBeUndefined();
    expect(nextCheck).toBe(sluice.clock.time + 60_000);
    await nextStepOfSveltos();
    return (await sluice.projected()).findings.find(({ code }) => code === 'AwaitingSveltosAddons').message;
  }

  expect(await awaitedThen(() => sveltos.report({ ready: true }))).toContain('until Sveltos reports it ready');
  let summary;
  const summarize = async () => {
    const { uid } = (await profile.read()).metadata;
    summary = await create(
      config,
      'ClusterSummary',
      { clusterNamespace: 'default', clusterName: sveltos.name, clusterType: 'Sveltos', clusterProfileSpec },
      {
        labels: { 'projectsveltos.io/cluster-name': sveltos.name, 'projectsveltos.io/cluster-type': 'Sveltos' },
        ownerReferences: [{ apiVersion: config, kind: 'ClusterProfile', name: profile.name, uid }],
      },
    );
  };
  const reach = (status) => () => summary.report({ featureSummaries: [{ featureID: 'Resources', status }] });
  expect(await awaitedThen(summarize)).toContain(`ClusterProfile ${profile.name} (no ClusterSummary yet)`);
  expect(await awaitedThen(reach('Provisioning'))).toContain('(Resources: not started)');
  expect(await awaitedThen(reach('Provisioned'))).toContain('(Resources: Provisioning)');
  await sluice.reconcile();
  const { activeWindow } = (await sveltos.read()).spec;
  expect(activeWindow).toBeDefined();
  expect((await sluice.projected()).findings).toBeUndefined();

  // Only the first window waits. One that someone removes is put back, whatever the addons are doing.
  await reach('Failed')();
  await sveltos.patch({ activeWindow: null });
  await sluice.reconcile();
  expect((await sveltos.read()).spec.activeWindow).toEqual(activeWindow);
});

test('what cannot be written is reported, and holds nothing else back', async () => {
  const [full, pool] = await Promise.all([nodePool(Array(50).fill(theirs)), nodePool([theirs])]);
  const sluice = await setUp(nights, { sveltos: referenceTo({ name: 'absent' }) });
  await sluice.reconcile();
  expect((await sluice.projected()).findings).toMatchObject([
    { object: 'SveltosCluster/default/absent', message: 'SveltosCluster/default/absent does not exist' },
    {
      object: `NodePool/${full.name}`,
      message: 'the NodePool would have 51 disruption budgets, and may have at most 50',
    },
  ]);
  expect(await budgetsOf(pool)).toEqual([theirs, winter]);
});

test('sluice run keeps both in step with the files', async () => {
  const [pool, sveltos] = await Promise.all([nodePool([theirs]), sveltosCluster()]);
  const space = fleetWorkspace();
  const run = (policy) => {
    const member = cluster(context, { maintenancePolicy: 'nights', sveltos: referenceTo(sveltos) });
    space.write('fleet.yaml', resource('MaintenancePolicy', 'nights', { ...nights, ...policy }), member);
    return space.expecting(0, 'run -f fleet.yaml');
  };
  await run({ timeZone: 'Asia/Tokyo' });
  expect(await budgetsOf(pool)).toEqual([theirs, { nodes: '0', schedule: '0 21 * * *', duration: '20h' }]);
  expect((await sveltos.read()).spec.activeWindow).toEqual({ from: '0 17 * * *', to: '0 21 * * *' });
  await run({ projectTo: [] });
  expect(await budgetsOf(pool)).toEqual([theirs]);
  expect((await sveltos.read()).spec.activeWindow).toBeUndefined();
});
