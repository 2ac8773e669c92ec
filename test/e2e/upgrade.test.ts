import { rmSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startReplica } from '../support/cli/replica.ts';
import { autoscaled, blueGreen, leftovers, shapeOf, startUpgradeFleet } from '../support/nodes/upgrade.ts';
import { sequence } from '../support/sandbox/fleet.ts';

const names = ['dev-1', 'int-1', 'ope-1'];
let fleet;
beforeAll(async () => {
  fleet = await startUpgradeFleet({ clusters: 3, version: '1.33.4' });
});
afterAll(() => fleet?.stop());

const serverVersion = async (name) => (await (await fleet.clientOf(name)).call('GET', '/version')).gitVersion;

test('three stages go from 1.33 to 1.34: no budget broken, no node ahead of its control plane, no stage early', async () => {
  const space = fleet.workspace(...names);
  const apps = await Promise.all(names.map((name) => fleet.guarded(name)));
  const nodePools = [{ names: ['system'], rolling: { maxSurge: 1, maxUnavailable: 0 } }, blueGreen()];
  space.write('fleet/sequence.yaml', sequence({ dev: { soak: '5s' } }));
  space.upgradeTo({ sequence: 'standard', nodePools });
  await fleet.kubectl('ope-1', ['get', 'validatingadmissionpolicies.v1beta1.admissionregistration.k8s.io']);
  const { findings, differences } = await space.json('plan -f fleet');
  expect(differences).toMatchObject([
    {
      clusters: names,
      summary:
        'Upgrade the control plane from 1.33.4 to 1.34.3; pool system from 1.33.4 to 1.34.3 (Rolling); pool workers from 1.33.4 to 1.34.3 (BlueGreen)',
    },
  ]);
  expect(findings.map(({ code }) => code)).toEqual(
    expect.arrayContaining(['ControlPlaneNotRolledBack', 'BlueGreenCost']),
  );
  expect(findings.filter(({ severity }) => severity === 'Blocker')).toMatchObject([
    { code: 'RemovedApiInUse', cluster: 'ope-1' },
  ]);

  // Everything in the order in which the management cluster saw it.
  const events = [];
  const note = (event) => events.includes(event) || events.push(event);
  const times = {};
  await fleet.watch('management', { path: fleet.api.path('KubeadmControlPlane') }, (_, each) => {
    if (each?.spec.version === 'v1.34.3') note(`${each.metadata.name} control plane asked`);
    if (each?.status.version === 'v1.34.3') note(`${each.metadata.name} control plane done`);
    times[events.at(-1)] ??= Date.now();
  });
  const serverWhenFirstSeen = new Map();
  await fleet.watch('management', { path: fleet.api.path('Machine') }, (machines, each) => {
    const name = each?.spec.clusterName;
    const own = machines.filter(({ spec }) => spec.clusterName === name);
    if (each?.spec.version === 'v1.34.3') note(`${name} ${each.metadata.labels['node.cluster.x-k8s.io/pool']} begun`);
    if (each?.spec.version === 'v1.34.3' && !serverWhenFirstSeen.has(name))
      serverWhenFirstSeen.set(name, serverVersion(name));
    if (name && own.every(({ spec }) => spec.version === 'v1.34.3')) note(`${name} nodes done`);
  });

  await startReplica(space);
  await space.expecting(0, 'apply -f fleet');
  await expect
    .poll(() => space.clusterStatus('ope-1'), { interval: 3000, timeout: 200_000 })
    .toMatchObject({ state: 'Stalled', reason: 'RemovedApiInUse' });
  expect(await serverVersion('ope-1')).toBe('v1.33.4');
  space.upgradeTo({ sequence: 'standard', nodePools, acknowledge: ['RemovedApiInUse'] });
  await space.expecting(0, 'apply -f fleet');
  await expect.poll(() => events).toContain('ope-1 nodes done');
  await expect.poll(() => space.clusterStatus('ope-1')).toMatchObject({ state: 'Done', revision: 1 });

  // Each API server was restarted, which is no trouble.
  expect(JSON.stringify(await space.json('history --all --limit 1000'))).not.toMatch(/Blocked|Unreachable|sluice skip/);

  const steps = ['control plane asked', 'control plane done', 'system begun', 'workers begun', 'nodes done'];
  expect(events).toEqual(names.flatMap((name) => steps.map((step) => `${name} ${step}`)));
  expect(times['int-1 control plane asked'] - times['dev-1 control plane done']).toBeGreaterThanOrEqual(5000);
  expect(await Promise.all(serverWhenFirstSeen.values())).toEqual(names.map(() => 'v1.34.3'));
  expect(apps.map((app) => app.least())).toEqual([2, 2, 2]);
  for (const name of names) {
    const nodes = await fleet.nodes(name);
    expect(nodes.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(['v1.34.3', 'v1.34.3', 'v1.34.3']);
    expect(leftovers(nodes)).toEqual([]);
    expect(await fleet.poolNames(name)).toEqual([`${name}-system`, expect.stringMatching(`^${name}-workers-\\w{4}$`)]);
  }
  expect((await space.expecting(0, 'status')).stdout).toMatch(/^ {2}dev-1 +Done +1 +1\.34\.3 *$/m);
  expect((await space.expecting(1, 'rollback upgrade/kubernetes')).stderr).toContain(
    'once Sluice has started to delete its old nodes',
  );
}, 400_000);

describe('a blue-green pool goes back as it was', () => {
  const before = async () => ({
    nodes: (await fleet.nodes('dev-1')).map(shapeOf),
    pools: (await fleet.deployments('dev-1')).map(({ metadata, spec }) => [metadata.name, metadata.annotations, spec]),
  });

  test("by hand, from the final soak, and keeps a user's cordon", async () => {
    await fleet.resetPools('dev-1', { workers: { replicas: 2, metadata: autoscaled(1, 9) } });
    const app = await fleet.guarded('dev-1');
    await fleet.kubectl('dev-1', ['cordon', (await fleet.nodes('dev-1'))[0].metadata.name]);
    await expect.poll(async () => (await fleet.nodes('dev-1'))[0].spec.taints).toHaveLength(1);
    const original = await before();
    const space = fleet.workspace('dev-1');
    space.upgradeTo({ nodePools: [blueGreen({ finalSoak: '1h' })] });
    const running = space.sluice('run -f fleet');
    await expect
      .poll(() => space.clusterStatus().catch(() => {}), { interval: 1000 })
      .toMatchObject({ reason: 'FinalSoak' });

    const blue = original.nodes.map(({ name }) => name);
    const [old, green] = await fleet.deployments('dev-1');
    expect(app.serving().filter((node) => blue.includes(node))).toEqual([]);
    expect([old.metadata.annotations, green.metadata.annotations]).toEqual([
      { 'sluice.dev/autoscaling': '1-9' },
      expect.objectContaining(autoscaled(1, 9).annotations),
    ]);
    for (const { name, unschedulable, labels, annotations } of (await fleet.nodes('dev-1')).map(shapeOf)) {
      const isOut = 'node.kubernetes.io/exclude-from-external-load-balancers' in labels;
      expect([unschedulable ?? false, isOut]).toEqual([blue.includes(name), blue.includes(name)]);
      expect(annotations['cluster-autoscaler.kubernetes.io/scale-down-disabled']).toBe('true');
    }
    await space.expecting(0, 'rollback upgrade/kubernetes');
    expect((await running).exitCode).toBe(0);
    await expect.poll(before).toEqual(original);
    expect([app.least(), app.serving()]).toEqual([2, [blue[1], blue[1], blue[1]]]);
  });

  test('by itself, when a workload fails on the new nodes', async () => {
    await fleet.resetPools('dev-1', { workers: 2 });
    const app = await fleet.guarded('dev-1', { tag: 'crash-on-1.34' });
    const original = await before();
    const space = fleet.workspace('dev-1');
    space.upgradeTo({ timeout: '5s', nodePools: [blueGreen()] });
    const { all } = await space.expecting(1, 'run -f fleet');
    expect(all).toContain(`Deployment default/${app.app} has 2 of 3 pods ready`);
    await expect.poll(before).toEqual(original);
    await expect.poll(() => app.serving()).toHaveLength(3);
    expect(app.least()).toBe(2);
  });

  test('when there is no quota for green, even with onFailure: Halt', async () => {
    await fleet.resetPools('dev-1', { workers: { replicas: 2, metadata: autoscaled(2, 4) } });
    await fleet.annotate('dev-1', 'sandbox.sluice.dev/node-quota=3');
    const original = await before();
    const cordons = [];
    await fleet.watch(
      'dev-1',
      { path: '/api/v1/nodes' },
      (_, node) => node?.spec.unschedulable && cordons.push(node.metadata.name),
    );
    const space = fleet.workspace('dev-1');
    space.upgradeTo({ onFailure: 'Halt', nodePools: [blueGreen()] });
    await space.expecting(1, 'run -f fleet');
    expect(await space.clusterStatus()).toMatchObject({ state: 'Failed', reason: 'NoCapacity' });
    expect(await before()).toEqual(original);
    expect(original.nodes.filter(({ name }) => cordons.includes(name))).toEqual([]);
  });
});

test('a hostPath holds a pool until its loss is acknowledged, and a store that is lost does not lose the bounds', async () => {
  await fleet.resetPools('dev-1', { workers: { replicas: 1, metadata: autoscaled(1, 9) } });
  await fleet.annotate('dev-1', 'sandbox.sluice.dev/node-quota-');
  const pod = {
    volumes: [{ name: 'data', hostPath: { path: '/var/lib/shop' } }],
    containers: [{ name: 'app', image: 'app:1', volumeMounts: [{ name: 'data', mountPath: '/data' }] }],
  };
  const app = await fleet.guarded('dev-1', { replicas: 1, pod });
  const blue = app.serving();
  const space = fleet.workspace('dev-1');
  space.upgradeTo({ nodePools: [blueGreen()] });
  expect((await space.expecting(1, 'plan -f fleet')).all).toContain('can write to the hostPath /var/lib/shop');
  const running = space.sluice('run -f fleet');
  await expect
    .poll(() => space.clusterStatus().catch(() => {}), { interval: 1000 })
    .toMatchObject({ reason: 'LocalData' });
  running.kill('SIGINT');
  await running;
  expect([app.serving(), await fleet.poolNames('dev-1')]).toEqual([blue, ['dev-1-workers']]);

  // The process dies as soon as blue is frozen, which is before green has any bounds.
  space.upgradeTo({ nodePools: [blueGreen()], acknowledge: ['LocalData'] });
  const doomed = space.sluice('run -f fleet');
  await fleet.watch('management', { path: fleet.api.path('MachineDeployment') }, (_, each) => {
    if (each?.metadata.name === 'dev-1-workers' && !isAutoscaled(each)) doomed.kill('SIGKILL');
  });
  expect((await doomed).signal).toBe('SIGKILL');
  expect((await fleet.deployments('dev-1')).filter(isAutoscaled)).toEqual([]);
  rmSync(`${space.root}/.sluice`, { recursive: true });
  await space.expecting(0, 'run -f fleet');
  const pools = (await fleet.deployments('dev-1')).map(({ metadata }) => metadata.annotations);
  expect(pools).toEqual([
    { ...autoscaled(1, 9).annotations, 'sluice.dev/pool': 'workers', 'sluice.dev/replaces': 'dev-1-workers' },
  ]);
});

const isAutoscaled = ({ metadata }) =>
  Object.keys(autoscaled(1, 9).annotations).every((key) => metadata.annotations?.[key]);
