import { expect, test } from 'vitest';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { disableAddon, enableAddon, pauseCluster } from '../../../src/operations/controls/cluster.ts';
import { attention } from '../../../src/operations/overview/attention.ts';
import { status } from '../../../src/operations/status/status.ts';
import { why } from '../../../src/operations/status/why.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../support/simulation/fleet/scripted.ts';
import { Simulation, secret } from '../../support/simulation/simulation.ts';

async function delivered(setting = {}) {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: {} },
    widget: { version: 'v1' },
    ...setting,
  });
  await simulation.run('10m');
  return simulation;
}

/** Simulates half an hour of the first revision of addon/base. */
async function devAndOpe(stages) {
  const clusters = ['dev', 'ope'].map((stage) => ({ name: `${stage}-1`, stage, region: 'east' }));
  const run = await fleetOf([], { clusters, stages });
  await run.operator.edit('addon/base');
  await run.simulation.run(minutes(30));
  return run;
}

const endingOf = async ({ store }, revision) =>
  (await store.list(rolloutType)).find(({ spec }) => spec.revision === revision).status.ending;

test("a rollout's ending counts every cluster, names only a few, and goes when the rollout is retried", async () => {
  const clusters = Array.from({ length: 8 }, (_, index) => `all-${index}`);
  const simulation = await delivered({ clusters, stages: { all: { maxConcurrency: '100%' } } });
  await simulation.edit({ version: 'broken' });
  await simulation.run('10m');
  await simulation.control('cancel');
  await simulation.run();
  const { stages, failed } = await endingOf(simulation, 2);
  expect([stages[0].counts, failed.count, failed.first.length]).toEqual([{ RolledBack: 8 }, 8, 5]);

  await simulation.control('retry');
  await simulation.run();
  expect(await endingOf(simulation, 2)).toBeUndefined();
});

test('an edit of a Secret that halted keeps its cause once it is corrected', async () => {
  const simulation = await delivered({
    resources: [secret('token', 'good')],
    widget: { version: 'v1', secrets: [{ name: 'token' }] },
  });
  for (const value of ['broken', 'better']) {
    await simulation.apply(secret('token', value));
    await simulation.run('10m');
  }
  expect((await endingOf(simulation, 2)).failed.first).toMatchObject([{ cluster: 'dev-1', stage: 'dev' }]);
});

test('a cancel that leaves an upgrade half done needs attention', async () => {
  const { simulation, operator } = await fleetOf(['a'], { blueGreenPools: ['main', 'edge'] });
  await operator.edit('upgrade/k8s');
  await simulation.run(minutes(7));
  await operator.control('cancel', { change: 'upgrade/k8s' });
  await simulation.run(minutes(20));
  expect(simulation.clusters.get('a').state.pools.length).toBeGreaterThan(2);
  expect((await attention(simulation.runtime)).items).toMatchObject([{ need: 'Interrupted', clusters: ['a'] }]);
});

test('a kill switch on the only cluster of an early stage does not open the way to later stages', async () => {
  const { simulation, operator } = await devAndOpe({ dev: { allowEmpty: false }, ope: {} });
  await disableAddon(simulation.runtime, { cluster: 'dev-1', addon: 'base' });
  await operator.edit('addon/base', 'broken');
  await simulation.run(minutes(60));
  expect(simulation.clusters.get('ope-1').state.releases.base.map(({ chart }) => chart)).toEqual(['1.1.0']);
  const [{ stages }] = (await status(simulation.runtime)).rollouts;
  expect(stages[0]).toMatchObject({ state: 'Blocked', reason: 'ClustersDisabled' });
});

test('a cluster that was switched off while its stage passed unapproved asks for the approval once it is on', async () => {
  const { simulation, operator } = await devAndOpe({ dev: {}, ope: { approval: true } });
  const needs = async () => (await attention(simulation.runtime)).items.map(({ need, stage }) => `${need} ${stage}`);
  const kill = { cluster: 'ope-1', addon: 'base' };
  await disableAddon(simulation.runtime, kill);
  await simulation.run(minutes(10));
  expect(await needs()).toEqual(['Disabled ope']);

  await enableAddon(simulation.runtime, kill);
  await simulation.run(minutes(10));
  expect([await needs(), simulation.clusters.get('ope-1').state.releases.base]).toEqual([
    ['AwaitingApproval ope'],
    undefined,
  ]);
  await operator.approveAll();
  await simulation.run(minutes(10));
  expect([await needs(), simulation.clusters.get('ope-1').state.releases.base.length]).toEqual([[], 1]);
});

test('why gives the cause of a halt itself, and does not send the reader to status', async () => {
  const simulation = await delivered();
  await simulation.edit({ version: 'broken' });
  await simulation.run('10m');
  for (const cluster of ['dev-1', 'ope-1']) {
    const said = JSON.stringify(await why(simulation.runtime, cluster));
    expect(said).toContain('broken is not healthy.');
    expect(said).not.toContain('sluice status');
  }
});

test('a paused cluster does not show the times of its earlier work', async () => {
  const simulation = await delivered();
  await pauseCluster(simulation.runtime, { cluster: 'ope-1' });
  await simulation.edit({ version: 'v2' });
  await simulation.run('10m');
  const { cluster } = await simulation.rollout();
  expect(cluster['ope-1']).toMatchObject({ state: 'Paused', start: undefined, end: undefined });
  expect(cluster['dev-1'].end).toBeDefined();
});

test('status and why are stale while no controller runs, even if every rollout is done', async () => {
  const { simulation, operator } = await fleetOf(['a']);
  await operator.edit('addon/base');
  await simulation.run(minutes(30));
  const staleness = async () => [(await status(simulation.runtime)).stale, (await why(simulation.runtime, 'a')).stale];
  expect(await staleness()).toEqual([undefined, undefined]);
  simulation.kill();
  expect(await staleness()).toEqual([true, true]);
});

test('an upgrade that failed and was partly rolled back still says why it failed', async () => {
  const { simulation, operator } = await fleetOf(['a'], { blueGreenPools: ['main', 'edge'] });
  await operator.edit('upgrade/k8s', 'broken');
  await simulation.run(minutes(120));
  expect((await why(simulation.runtime, 'a')).changes[0]).toMatchObject({
    state: 'RolledBack',
    reason: 'PartlyRolledBack',
    message: expect.stringMatching(/api.* Only unfinished blue-green pool upgrades were rolled back/),
  });
});
