import { describe, expect, test } from 'vitest';
import { FleetCounters } from '../../../src/operations/metrics/fleet-counters.ts';
import { collectMetrics } from '../../../src/operations/metrics/metrics.ts';
import { attention } from '../../../src/operations/overview/attention.ts';
import { plan } from '../../../src/operations/plan/plan.ts';
import { tidy } from '../../../src/operations/run/housekeeping.ts';
import { why } from '../../../src/operations/status/why.ts';
import { resource } from '../../support/cli/workspace.ts';
import { bundleOf } from '../../support/inputs/bundles.ts';
import { Fault, Simulation, secret } from '../../support/simulation/simulation.ts';

const onlyOpe = { matchLabels: { stage: 'ope' } };
const inputs = { label: 'size', secrets: [{ name: 'shared' }, { name: 'own', selector: onlyOpe }] };
const stages = { dev: { soak: '1h' }, int: { soak: '1h' }, ope: {} };

/** Three clusters on v1, with the Secrets at a1 and b1. */
async function delivered({ widget, resources = [], ...options } = {}) {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'int-1', 'ope-1'],
    stages,
    resources: [secret('shared', 'a1'), secret('own', 'b1'), ...resources],
    widget: { version: 'v1', ...inputs, ...widget },
    ...options,
  });
  if (options.stages?.ope.approval) await simulation.control('approve');
  await simulation.run('3h');
  return simulation;
}

const withApproval = { stages: { ...stages, ope: { approval: true } } };
const valuesOf = (simulation, input) => Object.values(simulation.configs(input)).join(' ');
const versionsOf = (simulation) => Object.values(simulation.versions()).join(' ');
const statesOf = async (simulation) =>
  (await simulation.status()).rollouts.map(({ revision, state }) => `${revision} ${state}`);
const resized = (simulation, name, size) => simulation.cluster(name, { labels: { size } });

describe('an edited Secret', () => {
  test('goes stage by stage, with each soak and approval', async () => {
    const simulation = await delivered(withApproval);
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('59m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a1 a1');
    await simulation.run('5h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a1');
    expect((await why(simulation.runtime, 'ope-1')).changes[0].waits).toMatchObject([
      { reason: 'AwaitingApproval', message: expect.stringContaining('--revision 2') },
    ]);
    await simulation.control('approve');
    await simulation.run('5m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a2');
    expect(await statesOf(simulation)).toEqual(['2 Done', '1 Done']);
  });

  test.each(['broken', 'late'])('that is %s halts in the first stage, which goes back', async (value) => {
    const simulation = await delivered();
    await simulation.apply(secret('shared', value));
    await simulation.run('5h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    expect(simulation.clusters.get('int-1').writes).toHaveLength(2);
    expect(await statesOf(simulation)).toEqual(['2 Halted', '1 Done']);
    expect(simulation.controller.outlook()).toBe('failed');

    await simulation.apply(secret('shared', 'a3'));
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a3 a3 a3');
    expect(simulation.controller.outlook()).toBe('done');
  });

  test('is held by a gate, and taken back when that fails', async () => {
    const gates = [{ name: 'probe', http: { url: 'http://127.0.0.1' }, failureLimit: 0 }];
    const simulation = await delivered({ widget: { gates } });
    simulation.clusters.get('dev-1').gate = 'Failed';
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('5h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    expect((await simulation.rollout()).cluster['dev-1']).toMatchObject({ state: 'RolledBack', reason: 'GateFailed' });
  });

  test('that is reverted after a halt needs neither a write nor an approval', async () => {
    const simulation = await delivered(withApproval);
    await simulation.apply(secret('shared', 'broken'));
    await simulation.run('1h');
    const writes = () => [...simulation.clusters.values()].flatMap((each) => each.writes).length;
    const before = writes();
    await simulation.apply(secret('shared', 'a1'));
    await simulation.run('5s');
    expect([writes(), simulation.controller.outlook()]).toEqual([before, 'done']);
  });

  test('makes no rollout if only a key that nobody reads has changed', async () => {
    const simulation = await delivered();
    await simulation.apply({ ...secret('shared'), stringData: { value: 'a1', other: 'new' } });
    await simulation.run('1h');
    expect(await statesOf(simulation)).toEqual(['1 Done']);
  });

  test('of one stage waits for no other, not even while a shared edit soaks there', async () => {
    const simulation = await delivered();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('5m');
    await simulation.apply(secret('own', 'b2'));
    await simulation.run('2m');
    expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a1', own: 'b2' });
    await simulation.run('3h');
    expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a2', own: 'b2' });
  });

  test('is found when it was stored behind the back of `apply`, together with what follows within moments', async () => {
    const simulation = await delivered();
    for (const [name, value] of Object.entries({ own: 'b2', shared: 'a2' })) {
      simulation.secrets[name] = value;
      await simulation.store.secrets.put({ name, data: { value } });
      await simulation.run('1s');
      expect(simulation.controller.outlook()).toBe('moving');
    }
    await simulation.run('5m');
    expect(await simulation.rollout()).toMatchObject({ revision: 2, summary: 'edit of Secrets own, shared' });
    expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a1', own: 'b1' });
  });

  test('goes everywhere at once with onSecretChange: Immediate, and stays when that is removed', async () => {
    const simulation = await delivered({ widget: { onSecretChange: 'Immediate' } });
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('2m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a2');
    await simulation.edit({ onSecretChange: undefined });
    await simulation.apply(secret('shared', 'a3'));
    await simulation.run('5m');
    expect(valuesOf(simulation, 'shared')).toBe('a3 a2 a2');
  });

  test('reaches a cluster that joins as far as its stage has passed it', async () => {
    const simulation = await delivered();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('70m');
    await simulation.apply(simulation.cluster('dev-2'), simulation.cluster('ope-2'));
    await simulation.run('5m');
    const firstValue = (name) => simulation.clusters.get(name).writes.find(({ config }) => config).config.shared;
    expect(['dev-2', 'ope-2'].map(firstValue)).toEqual(['a2', 'a1']);
  });

  test('that comes with a revision goes with it, and comes back with it', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2' }, secret('shared', 'a2'));
    await simulation.run('3h');
    expect(await statesOf(simulation)).toEqual(['2 Done']);
    await simulation.control('rollback');
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a1 a1 a1']);
  });

  test('waits for the same edit of a change that it comes after', async () => {
    const simulation = await delivered({ widget: { clusterSelector: onlyOpe } });
    const earlier = {
      clusterSelector: { matchLabels: { stage: 'dev' } },
      sequence: 'standard',
      version: 'v1',
      ...inputs,
    };
    await simulation.edit({ after: ['earlier'] }, resource('Widget', 'earlier', earlier));
    await simulation.run('2h');
    await simulation.apply(secret('shared', 'broken'));
    await simulation.run('2h');
    expect(simulation.clusters.get('ope-1').writes).toHaveLength(2);
  });
});

describe('an edit carries no unproven revision along', () => {
  const cases = {
    'awaits approval': [withApproval, {}, 'v2 v2 v1'],
    'has reached promoteThrough': [{}, { promoteThrough: 'dev' }, 'v2 v1 v1'],
    'has halted': [{}, { version: 'broken' }, 'v1 v1 v1'],
  };
  test.each(Object.keys(cases))('that %s', async (name) => {
    const [options, fields, versions] = cases[name];
    const simulation = await delivered(options);
    await simulation.edit({ version: 'v2', ...fields });
    await simulation.run('3h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    if (options.stages) await simulation.control('approve');
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual([versions, 'a2 a2 a2']);
  });

  test('that is soaking, nor does it start that soak again', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2' });
    await simulation.run('30m');
    await simulation.apply(secret('own', 'b2'));
    await simulation.run('5m');
    expect([versionsOf(simulation), simulation.configs('own')['ope-1']]).toEqual(['v2 v1 v1', 'b2']);
    await simulation.run('95m');
    expect([versionsOf(simulation), simulation.configs('own')['ope-1']]).toEqual(['v2 v2 v2', 'b2']);
  });

  test('that was rolled back', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2' });
    await simulation.run('3h');
    await simulation.control('rollback');
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a2 a2 a2']);
  });

  test('nor the Secret that came with it', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2', promoteThrough: 'dev' }, secret('shared', 'a2'));
    await simulation.apply(secret('own', 'b2'));
    await simulation.run('3h');
    expect(simulation.clusters.get('ope-1')).toMatchObject({ version: 'v1', config: { shared: 'a1', own: 'b2' } });
  });

  test('when one cluster is told to try the edit again', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'broken' });
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'broken-too'));
    await simulation.run('1h');
    const { writes } = simulation.clusters.get('dev-1');
    writes.length = 0;
    await simulation.control('retry', { cluster: 'dev-1' });
    await simulation.run('1h');
    expect(writes.flatMap(({ version, config }) => (version ? `${version} ${config.shared}` : []))).toEqual([
      'v1 broken-too',
      'v1 a1',
    ]);
  });
});

describe('an edit of what a halted revision failed on sends that revision out again', () => {
  test('after a first install', async () => {
    const simulation = await delivered({ widget: { secrets: [] } });
    await simulation.delete('widget', 'w');
    await simulation.run('3h');
    await simulation.edit(inputs, secret('shared', 'broken'));
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a2 a2 a2']);
  });

  test('if the Secret came with the revision', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2' }, secret('shared', 'broken'));
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('30m');
    expect(versionsOf(simulation)).toBe('v2 v1 v1');
    await simulation.run('3h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v2 v2 v2', 'a2 a2 a2']);
  });
});

describe('a revision does not reach production with a value that was corrected on its way', () => {
  test('if it took that value over from a halted edit', async () => {
    const simulation = await delivered(withApproval);
    await simulation.apply(secret('shared', 'broken'));
    await simulation.run('1h');
    await simulation.edit({ version: 'v2' });
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.control('approve');
    await simulation.run('3h');
    expect(
      simulation.clusters
        .get('ope-1')
        .writes.slice(2)
        .flatMap(({ config }) => config?.shared ?? []),
    ).toEqual(['a2']);
    expect(versionsOf(simulation)).toBe('v2 v2 v2');
  });

  test('if it passed the earlier stages together with the edit', async () => {
    const simulation = await delivered(withApproval);
    await simulation.edit({ version: 'v2' });
    await simulation.run('5m');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.control('approve', { revision: 2 });
    await simulation.run('5h');
    expect(versionsOf(simulation)).toBe('v2 v2 v1');
    const [revision] = (await simulation.status()).rollouts.filter((each) => each.revision === 2);
    expect(revision.stages.at(-1).clusters).toMatchObject([{ reason: 'AwaitingOtherRevision' }]);
    await simulation.control('approve', { revision: 3 });
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v2 v2 v2', 'a2 a2 a2']);
  });
});

test('the fix of a halted edit does not queue behind the revision that the edit broke', async () => {
  const simulation = await delivered({ widget: { onFailure: 'Halt', onNewRevision: 'Queue' } });
  await simulation.edit({ version: 'v2' });
  await simulation.run('5m');
  await simulation.apply(secret('shared', 'broken'));
  await simulation.run('1h');
  await simulation.edit({ version: 'v3' }, secret('shared', 'a2'));
  await simulation.run('3h');
  expect(versionsOf(simulation)).toBe('v3 v3 v3');
});

test('two edits that stall on the same cluster do not take it from each other', async () => {
  const simulation = await delivered({ stages: { ope: {} }, clusters: ['ope-1'] });
  simulation.hooks.observing = () => Promise.reject(new Fault('it cannot be read'));
  await simulation.apply(secret('shared', 'a2'));
  await simulation.apply(secret('own', 'b2'));
  await simulation.run('10m');
  const started = (await simulation.store.audit.list({ limit: 500 })).filter(
    ({ action }) => action === 'ClusterStarted',
  );
  expect(started.length).toBeLessThan(5);
  simulation.hooks.observing = undefined;
  await simulation.run('30m');
  expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a2', own: 'b2' });
});

test('a Secret that follows its change into a hub belongs to the new revision', async () => {
  const simulation = await delivered({ settleMs: 30_000 });
  const { store, kind } = simulation;
  const widget = await store.get(kind.type, 'w');
  await store.update({ ...widget, spec: { ...widget.spec, version: 'v2' } });
  await simulation.run('1s');
  simulation.secrets.shared = 'a2';
  await store.secrets.put({ name: 'shared', data: { value: 'a2' } });
  await simulation.run('3h');
  expect([await statesOf(simulation), valuesOf(simulation, 'shared')]).toEqual([['2 Done'], 'a2 a2 a2']);
});

describe('an edited label', () => {
  test('of a Fleet goes stage by stage, and of one cluster at once', async () => {
    const fleet = (size) => resource('Fleet', 'default', {}, { labels: { size } });
    const simulation = await delivered({ resources: [fleet('s')] });
    await simulation.apply(fleet('m'));
    await simulation.run('30m');
    expect(valuesOf(simulation, 'size')).toBe('m s s');
    await simulation.run('3h');
    await simulation.apply(resized(simulation, 'ope-1', 'xl'));
    await simulation.run('2m');
    expect(valuesOf(simulation, 'size')).toBe('m m xl');
  });

  test('that fails is taken back, and holds the same edit of later stages', async () => {
    const simulation = await delivered();
    await simulation.apply(...['dev-1', 'ope-1'].map((name) => resized(simulation, name, 'broken')));
    await simulation.run('3h');
    expect(simulation.configs('size')).toEqual({ 'dev-1': '', 'int-1': '', 'ope-1': '' });
    expect(await simulation.rollout()).toMatchObject({ state: 'Halted', summary: 'edit of label size' });
  });

  test('of one cluster does not wait for that of another', async () => {
    const simulation = await delivered();
    await simulation.apply(resized(simulation, 'dev-1', 'm'));
    await simulation.run('5m');
    await simulation.apply(resized(simulation, 'ope-1', 'l'));
    await simulation.run('2m');
    expect(simulation.configs('size')).toEqual({ 'dev-1': 'm', 'int-1': '', 'ope-1': 'l' });
  });

  test('that nothing reads makes no rollout', async () => {
    const simulation = await delivered();
    await simulation.apply(simulation.cluster('ope-1', { labels: { owner: 'payments' } }));
    await simulation.run('5m');
    expect(await statesOf(simulation)).toEqual(['1 Done']);
  });
});

describe('the controls', () => {
  test('pause, resume, complete and roll back an edit', async () => {
    const simulation = await delivered();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.control('pause');
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    await simulation.control('resume');
    await simulation.run('5m');
    await simulation.control('complete');
    await simulation.run('5m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a1');
    await simulation.run('2h');
    await simulation.control('rollback');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('1h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    await expect(simulation.control('rollback')).rejects.toThrow('is already RolledBack');
  });

  test('skip a cluster for an edit alone, which it gets when it returns', async () => {
    const simulation = await delivered({ clusters: ['dev-1', 'dev-2', 'int-1', 'ope-1'] });
    simulation.clusters.get('dev-2').change({ reachable: false });
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a1 a1 a1');
    await simulation.control('skip', { cluster: 'dev-2' });
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a1 a2 a2');
    simulation.clusters.get('dev-2').change({ reachable: true });
    await simulation.run('1h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a2 a2');
  });

  test('pause a revision and an edit together, and roll back the one that is named', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2' });
    await simulation.apply(secret('shared', 'a2'));
    expect((await simulation.control('pause')).rollouts.map(({ revision }) => revision)).toEqual([3, 2]);
    await simulation.control('resume');
    await simulation.run('4h');
    await simulation.control('rollback', { revision: 2 });
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a2 a2 a2']);
  });
});

test('a plan gives the times of an edit, and stores nothing', async () => {
  const simulation = await delivered();
  const before = await simulation.store.secrets.list();
  const { rollouts } = await plan(simulation.runtime, {
    bundle: await bundleOf(simulation.runtime, [secret('shared', 'a2')]),
    offline: true,
    assumeMs: 0,
  });
  const hoursUntil = ({ start }) => (Date.parse(start) - simulation.clock.now()) / 3_600_000;
  expect(rollouts[0]).toMatchObject({ revision: 2, summary: 'edit of Secret shared' });
  expect(rollouts[0].stages.map(hoursUntil)).toEqual([0, 1, 2]);
  expect(await simulation.store.secrets.list()).toEqual(before);
});

test('a state that has pinned nothing is pinned before `apply` overwrites what it runs', async () => {
  const simulation = await delivered();
  simulation.kill();
  const { store, referee } = simulation;
  for (const each of [...referee.all('Rollout'), ...referee.all('Delivery')]) {
    const { uses, secrets, labels, ...spec } = each.spec;
    await store.update({ ...each, spec });
  }
  for (const { name } of await store.secrets.list())
    if (!(name in simulation.secrets)) await store.secrets.delete(name);

  await simulation.apply(secret('shared', 'broken'), resized(simulation, 'ope-1', 'xl'));
  await simulation.run('3h');
  expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
  expect(simulation.clusters.get('ope-1').writes).toHaveLength(2);
});

test('housekeeping keeps the copy of a value for as long as a rollout pins it', async () => {
  const simulation = await delivered({ widget: { onSecretChange: 'Immediate' } });
  await simulation.apply(secret('shared', 'a2'));
  await simulation.run('2d');
  await tidy(simulation.runtime);
  const { secrets } = simulation.store;
  const copies = (await secrets.list()).filter(({ name }) => !(name in simulation.secrets));
  const values = await Promise.all(copies.map(async ({ name }) => (await secrets.get(name)).data.value));
  expect(values.sort()).toEqual(['a2', 'b1']);
});

test('a halted edit is counted by the metrics, and listed among what needs attention', async () => {
  const simulation = await delivered();
  await simulation.apply(secret('shared', 'broken'));
  await simulation.run('1h');
  expect(
    (await collectMetrics(simulation.runtime, new FleetCounters({ cache: simulation.controller.cache, onChange() {} })))
      .changes,
  ).toMatchObject([{ halted: 1 }]);
  expect((await attention(simulation.runtime)).items[0]).toMatchObject({
    need: 'Halted',
    revision: 2,
    clusters: ['dev-1'],
  });
});

test('old edits are deleted, and clusters keep their values', async () => {
  const simulation = await delivered({ stages: { dev: {}, int: {}, ope: {} } });
  await simulation.apply(secret('own', 'b2'), resized(simulation, 'ope-1', 'xl'));
  for (let count = 2; count <= 15; count++) {
    await simulation.run('10m');
    await simulation.apply(secret('shared', count === 3 ? 'broken' : `a${count}`));
  }
  await simulation.run('10m');
  expect(simulation.referee.all('Rollout')).toHaveLength(11);
  expect(simulation.clusters.get('ope-1').config).toEqual({ shared: 'a15', own: 'b2', size: 'xl' });
  expect(
    simulation.clusters
      .get('ope-1')
      .writes.flatMap(({ config }) => config?.own ?? [])
      .slice(1),
  ).not.toContain('b1');
});
