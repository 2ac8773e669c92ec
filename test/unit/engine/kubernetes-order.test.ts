// The order between addons and upgrades of Kubernetes, judged by the writes that reach the simulated clusters.
import { describe, expect, test } from 'vitest';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { kubernetesOrderFindings } from '../../../src/operations/plan/together/order-findings.ts';
import { status } from '../../../src/operations/status/status.ts';
import { why } from '../../../src/operations/status/why.ts';
import { resource } from '../../support/cli/workspace.ts';
import { changeFile, minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../support/simulation/fleet/scripted.ts';

const [before134, from133, from134] = ['<1.34.0-0', '>=1.33.0-0', '>=1.34.0-0'];

/** Returns a fleet at 1.33.4 whose addon/base has the chart 1.1.0, for the range `installed`. */
async function fleetWith(installed, { names = ['c0'], ...fields } = {}) {
  const { simulation, operator } = await fleetOf(names, fields);
  const file = (id, version, spec) => {
    const plain = changeFile(id, version, simulation.fleet);
    return { ...plain, spec: { ...plain.spec, ...spec } };
  };
  const addon = (version, kubeVersion, spec, id = 'addon/base') => {
    const written = file(id, version, spec);
    written.spec.helmCharts[0].kubeVersion = kubeVersion;
    return written;
  };
  const apply = async (...files) => expect(await operator.apply('files', files)).toBe(true);
  await apply(addon('1.1.0', installed));
  await simulation.run(minutes(10));
  simulation.trace.length = 0;
  return {
    simulation,
    operator,
    addon,
    apply,
    upgrade: (version, spec) => file('upgrade/k8s', version, spec),
    /** Lists the charts and control plane versions that a cluster has been given since, in order. */
    writes: (name = 'c0') =>
      simulation.trace.flatMap(
        (line) => new RegExp(`/${name}: (?:helm \\w+|upgradeControlPlane)\\W+(\\d[\\d.]+)`).exec(line)?.[1] ?? [],
      ),
    shown: (id, name = 'c0') => simulation.referee.of(id).delivery(name).status,
    findings() {
      const { cache } = simulation.process.controller;
      return kubernetesOrderFindings(cache, new Map(cache.views().map(({ id }) => [id, undefined])));
    },
    async forecast() {
      const { rollouts } = await status(simulation.runtime);
      return Object.fromEntries(rollouts.map(({ change, stages }) => [change, stages[0].clusters[0]]));
    },
  };
}

test('an upgrade waits for the addon whose installed revision excludes it', async () => {
  const fleet = await fleetWith(before134);
  await fleet.apply(fleet.upgrade('1.34.2'), fleet.addon('1.2.0', from133));
  await fleet.simulation.run(10_000);
  expect(fleet.shown('upgrade/k8s')).toMatchObject({ state: 'Waiting', reason: 'AwaitingCompatibleRevision' });
  expect(fleet.shown('upgrade/k8s').work).toBeUndefined();
  const times = await fleet.forecast();
  expect(times['upgrade/k8s'].start).toBe(times['addon/base'].end);
  await fleet.simulation.run(minutes(30));
  expect([fleet.writes(), fleet.shown('upgrade/k8s').state]).toEqual([['1.2.0', '1.34.2'], 'Done']);
});

test('an addon waits without a slot for the upgrade that it needs, with one cluster at a time', async () => {
  const fleet = await fleetWith(undefined, { names: ['c0', 'c1'], stages: { all: { maxConcurrency: 1 } } });
  await fleet.apply(fleet.upgrade('1.34.2'), fleet.addon('1.2.0', from134));
  await fleet.simulation.run(minutes(1));
  const { changes } = await why(fleet.simulation.runtime, 'c1');
  expect(changes[0].waits).toEqual([
    {
      reason: 'AwaitingKubernetes',
      message:
        'Waiting for upgrade/k8s to upgrade this cluster to 1.34.2, because the new chart base-1.2.0 of addon/base needs Kubernetes ">=1.34.0-0", which excludes 1.33.4.',
    },
  ]);
  expect(fleet.shown('addon/base').work.slot).toBe(false);
  const times = await fleet.forecast();
  expect(times['addon/base'].start).toBe(times['upgrade/k8s'].end);
  await fleet.simulation.run(minutes(60));
  for (const name of ['c0', 'c1'])
    expect([fleet.writes(name), fleet.shown('upgrade/k8s', name).state]).toEqual([['1.34.2', '1.2.0'], 'Done']);
});

test('an upgrade over two minor versions stops between them for the addon, also across a restart', async () => {
  const fleet = await fleetWith('1.33 - 1.34');
  await fleet.apply(fleet.upgrade('1.35.2'), fleet.addon('1.2.0', from134));
  await fleet.simulation.run(10_000);
  expect(fleet.findings()).toMatchObject([
    {
      code: 'KubernetesOrder',
      message: expect.stringContaining('to 1.34.2, and then addon/base, before the upgrade goes on'),
    },
  ]);
  const { 'addon/base': addon, 'upgrade/k8s': upgrade } = await fleet.forecast();
  expect([upgrade.start < addon.start, addon.end < upgrade.end]).toEqual([true, true]);
  await fleet.simulation.run(minutes(5));
  expect(fleet.shown('upgrade/k8s')).toMatchObject({ reason: 'AwaitingCompatibleRevision', work: { slot: false } });
  fleet.simulation.kill();
  await fleet.simulation.run(minutes(60));
  expect([fleet.writes(), fleet.shown('upgrade/k8s').state]).toEqual([['1.34.2', '1.2.0', '1.35.2'], 'Done']);
});

describe('where no order works, a plan has a Blocker and nothing is written', () => {
  test.for([
    ['no revision is coming', before134, undefined, '1.34.2', {}, {}, 'ChartIncompatible'],
    ['the ranges are disjoint', before134, from134, '1.34.2', {}, {}, 'ChartIncompatible'],
    ['the ranges are disjoint at a later step', '<1.35', '>=1.35', '1.35.2', {}, {}, 'ChartIncompatible'],
    ['no upgrade is coming', undefined, from134, undefined, {}, {}, 'KubernetesIncompatible'],
    [
      'the addon depends on the upgrade',
      before134,
      from133,
      '1.34.2',
      { dependsOn: ['upgrade/k8s'] },
      {},
      'KubernetesOrderConflict',
    ],
    [
      'the addon is after the upgrade',
      '<1.35',
      from134,
      '1.35.2',
      { after: ['upgrade/k8s'] },
      {},
      'KubernetesOrderConflict',
    ],
    [
      'the upgrade depends on the addon',
      undefined,
      from134,
      '1.34.2',
      {},
      { dependsOn: ['addon/base'] },
      'KubernetesOrderConflict',
    ],
    [
      'the upgrade is after the addon',
      undefined,
      from134,
      '1.34.2',
      {},
      { after: ['addon/base'] },
      'KubernetesOrderConflict',
    ],
  ])('%s', async ([, installed, coming, version, addonSpec, upgradeSpec, code]) => {
    const fleet = await fleetWith(installed);
    await fleet.apply(
      ...(version ? [fleet.upgrade(version, upgradeSpec)] : []),
      ...(coming ? [fleet.addon('1.2.0', coming, addonSpec)] : []),
    );
    await fleet.simulation.run(minutes(20));
    expect(fleet.findings()).toMatchObject([{ severity: 'Blocker', code, cluster: 'c0' }]);
    const { changes } = await why(fleet.simulation.runtime, 'c0');
    expect(changes.flatMap(({ waits }) => waits.map(({ reason }) => reason))).toContain(code);
    expect(fleet.writes()).toEqual([]);
  });
});

test('an addon that must go first cannot depend on one that must go second', async () => {
  const fleet = await fleetWith(before134);
  const app = fleet.addon('1.1.0', from134, {}, 'addon/app');
  await fleet.apply(fleet.upgrade('1.34.2'), app, fleet.addon('1.2.0', from133, { dependsOn: ['app'] }));
  await fleet.simulation.run(minutes(20));
  expect(fleet.shown('upgrade/k8s').message).toContain('wait for addon/app, which needs the upgrade first');
  expect(fleet.writes()).toEqual([]);
});

test('a plan blocks clusters that need opposite orders and lie in opposite stages', async () => {
  const clusters = ['c0', 'c1'].map((name, index) => ({ name, stage: ['first', 'all'][index], region: 'east' }));
  const fleet = await fleetWith('<1.35', { clusters, stages: { first: { soak: '0s' }, all: { soak: '0s' } } });
  fleet.simulation.clusters.get('c1').state.controlPlane.version = '1.34.2';
  const stages = [{ name: 'first', selector: { matchLabels: { stage: 'all' } } }, { name: 'all' }];
  const addon = fleet.addon('1.2.0', from134);
  await fleet.apply(
    resource('Sequence', 'reversed', { stages }),
    fleet.upgrade('1.35.2', { sequence: 'reversed' }),
    addon,
  );
  await fleet.simulation.run(minutes(20));
  expect(fleet.findings().filter(({ severity }) => severity === 'Blocker')).toMatchObject([
    { code: 'KubernetesOrderConflict', message: expect.stringContaining('addon/base must go first on c1') },
  ]);
  expect([fleet.writes('c0'), fleet.writes('c1')]).toEqual([[], []]);
});

test('a blocked upgrade holds no revision that fits the cluster, and goes on once it is acknowledged', async () => {
  const fleet = await fleetWith(before134);
  await fleet.apply(fleet.upgrade('1.34.2'), fleet.addon('1.2.0', before134));
  await fleet.simulation.run(minutes(20));
  expect(fleet.writes()).toEqual(['1.2.0']);
  await fleet.apply(fleet.upgrade('1.34.2', { acknowledge: ['ChartIncompatible'] }));
  await fleet.simulation.run(minutes(20));
  expect(fleet.writes()).toEqual(['1.2.0', '1.34.2']);
});

test('an upgrade does not follow an addon that has failed and was rolled back', async () => {
  const fleet = await fleetWith(before134);
  await fleet.apply(fleet.upgrade('1.34.2'), fleet.addon('1.2.0-broken', from133));
  await fleet.simulation.run(minutes(40));
  expect([fleet.shown('addon/base').state, fleet.shown('upgrade/k8s').reason]).toEqual([
    'RolledBack',
    'ChartIncompatible',
  ]);
  expect(fleet.simulation.clusters.get('c0').state.controlPlane.version).toBe('1.33.4');
});

test('a waiting upgrade notices that the revision it waits for was cancelled', async () => {
  const fleet = await fleetWith(before134);
  fleet.simulation.kill();
  await fleet.apply(fleet.upgrade('1.34.2'), fleet.addon('1.2.0', from133));
  await fleet.operator.control('pause', { change: 'addon/base' });
  await fleet.simulation.run(1000);
  expect(fleet.shown('upgrade/k8s').reason).toBe('AwaitingCompatibleRevision');
  await fleet.operator.control('cancel', { change: 'addon/base' });
  await fleet.simulation.run(1000);
  expect(fleet.shown('upgrade/k8s').reason).toBe('ChartIncompatible');
});

test('an addon goes on when something other than Sluice has upgraded the cluster', async () => {
  const fleet = await fleetWith(undefined);
  await fleet.apply(fleet.addon('1.2.0', from134));
  await fleet.simulation.run(minutes(5));
  expect(fleet.shown('addon/base').reason).toBe('KubernetesIncompatible');
  fleet.simulation.clusters.get('c0').state.controlPlane.version = '1.34.2-gke.100';
  await fleet.simulation.run(minutes(2));
  expect(fleet.writes()).toEqual(['1.2.0']);
});

test('a revision that was stored without its terms gets them, and opens no other', async () => {
  const fleet = await fleetWith(before134);
  const { store } = fleet.simulation;
  fleet.simulation.kill();
  const [stored] = await store.list(rolloutType);
  await store.update({ ...stored, spec: { ...stored.spec, kubernetes: undefined } });
  await fleet.apply(fleet.upgrade('1.34.2'));
  await fleet.simulation.run(minutes(20));
  expect([fleet.shown('upgrade/k8s').reason, fleet.writes()]).toEqual(['ChartIncompatible', []]);
  expect(await store.list(rolloutType)).toHaveLength(2);
});
