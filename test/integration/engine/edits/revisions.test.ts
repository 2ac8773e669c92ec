import { describe, expect, test } from 'vitest';
import {
  deliveredFleet,
  inputs,
  statesOf,
  valuesOf,
  versionsOf,
  withApproval,
} from '../../../support/simulation/input-edits.ts';
import { Fault, secret } from '../../../support/simulation/simulation.ts';

describe('an edit carries no unproven revision along', () => {
  const cases = {
    'awaits approval': [withApproval, {}, 'v2 v2 v1'],
    'has reached promoteThrough': [{}, { promoteThrough: 'dev' }, 'v2 v1 v1'],
    'has halted': [{}, { version: 'broken' }, 'v1 v1 v1'],
  };
  test.each(Object.keys(cases))('that %s', async (name) => {
    const [options, fields, versions] = cases[name];
    const simulation = await deliveredFleet(options);
    await simulation.edit({ version: 'v2', ...fields });
    await simulation.run('3h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    if (options.stages) await simulation.control('approve');
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual([versions, 'a2 a2 a2']);
  });

  test('that is soaking, nor does it start that soak again', async () => {
    const simulation = await deliveredFleet();
    await simulation.edit({ version: 'v2' });
    await simulation.run('30m');
    await simulation.apply(secret('own', 'b2'));
    await simulation.run('5m');
    expect([versionsOf(simulation), simulation.configs('own')['ope-1']]).toEqual(['v2 v1 v1', 'b2']);
    await simulation.run('95m');
    expect([versionsOf(simulation), simulation.configs('own')['ope-1']]).toEqual(['v2 v2 v2', 'b2']);
  });

  test('that was rolled back', async () => {
    const simulation = await deliveredFleet();
    await simulation.edit({ version: 'v2' });
    await simulation.run('3h');
    await simulation.control('rollback');
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a2 a2 a2']);
  });

  test('nor the Secret that came with it', async () => {
    const simulation = await deliveredFleet();
    await simulation.edit({ version: 'v2', promoteThrough: 'dev' }, secret('shared', 'a2'));
    await simulation.apply(secret('own', 'b2'));
    await simulation.run('3h');
    expect(simulation.clusters.get('ope-1')).toMatchObject({ version: 'v1', config: { shared: 'a1', own: 'b2' } });
  });

  test('when one cluster is told to try the edit again', async () => {
    const simulation = await deliveredFleet();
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
    const simulation = await deliveredFleet({ widget: { secrets: [] } });
    await simulation.delete('widget', 'w');
    await simulation.run('3h');
    await simulation.edit(inputs, secret('shared', 'broken'));
    await simulation.run('1h');
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('3h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a2 a2 a2']);
  });

  test('if the Secret came with the revision', async () => {
    const simulation = await deliveredFleet();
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
    const simulation = await deliveredFleet(withApproval);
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
    const simulation = await deliveredFleet(withApproval);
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

test('a cluster that has failed gets its fix together with the edit that the fix was proven with', async () => {
  const simulation = await deliveredFleet({ widget: { onFailure: 'Halt' } });
  simulation.clusters.get('ope-1').rejects.add('v2');
  await simulation.edit({ version: 'v2' });
  await simulation.run('5h');
  expect((await simulation.rollout()).cluster['ope-1'].state).toBe('Failed');
  await simulation.edit({ version: 'v3' });
  await simulation.run('5m');
  await simulation.apply(secret('shared', 'a2'));
  const { writes } = simulation.clusters.get('ope-1');
  writes.length = 0;
  await simulation.run('5h');
  expect(writes.flatMap(({ version, config }) => (version ? `${version} ${config.shared}` : []))).toEqual(['v3 a2']);
  expect((await simulation.status()).rollouts.map(({ state }) => state)).not.toContain('Progressing');
});

test('the fix of a halted edit does not queue behind the revision that the edit broke', async () => {
  const simulation = await deliveredFleet({ widget: { onFailure: 'Halt', onNewRevision: 'Queue' } });
  await simulation.edit({ version: 'v2' });
  await simulation.run('5m');
  await simulation.apply(secret('shared', 'broken'));
  await simulation.run('1h');
  await simulation.edit({ version: 'v3' }, secret('shared', 'a2'));
  await simulation.run('3h');
  expect(versionsOf(simulation)).toBe('v3 v3 v3');
});

test('two edits that stall on the same cluster do not take it from each other', async () => {
  const simulation = await deliveredFleet({ stages: { ope: {} }, clusters: ['ope-1'] });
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
  const simulation = await deliveredFleet({ settleMs: 30_000 });
  const { store, kind } = simulation;
  const widget = await store.get(kind.type, 'w');
  await store.update({ ...widget, spec: { ...widget.spec, version: 'v2' } });
  await simulation.run('1s');
  simulation.secrets.shared = 'a2';
  await store.secrets.put({ name: 'shared', data: { value: 'a2' } });
  await simulation.run('3h');
  expect([await statesOf(simulation), valuesOf(simulation, 'shared')]).toEqual([['2 Done'], 'a2 a2 a2']);
});
