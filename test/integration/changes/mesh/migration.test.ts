import { describe, expect, test } from 'vitest';
import { history } from '../../../../src/operations/status/history.ts';
import { simulateMesh } from '../../../support/simulation/mesh.ts';
import { atNight, attentionItems, nights, order, pause } from '../../../support/simulation/mesh-setup.ts';

const automatic = { fleets: [{ name: 'retail', strategy: 'Automatic' }] };
const deferred = { fleets: [{ name: 'retail', strategy: 'Deferred' }] };
const gates = [{ name: 'errors', http: { url: 'http://127.0.0.1:1/' }, interval: '1m' }];

/** It is Monday 1 March at noon. */
const retail = ({ clusters = { a: {} }, spec, migration, ...rest } = {}) =>
  simulateMesh({
    start: '2027-03-01T12:00:00Z',
    fleets: { retail: { clusters, spec } },
    migration: { ...automatic, ...migration },
    ...rest,
  });

describe('an Automatic fleet', () => {
  test('moves in growing waves, each after a soak', async () => {
    const apps = Array.from({ length: 20 }, (_, index) => `app${index + 10}`);
    const simulation = await retail({ apps });
    await simulation.run('2h');
    const times = simulation.restarts('a').map((line) => line.slice(6, 11));
    expect([...new Set(times)].map((time) => [time, times.filter((each) => each === time).length])).toEqual([
      ['12:00', 1],
      ['12:11', 2],
      ['12:22', 5],
      ['12:33', 12],
    ]);
  });

  test.each(['10m', '0s'])('logs the start and end of each wave, with a soak of %s', async (soak) => {
    const simulation = await retail({ apps: ['api', 'web'], migration: { waves: { sizes: [1], soak } } });
    await simulation.run('1h');
    const { events } = await history(simulation.runtime, { limit: 100 });
    const waves = events.filter(({ action }) => action.startsWith('Wave'));
    expect(waves.map(({ action, cluster, reason }) => `${cluster} ${action} ${reason.split('.')[0]}`)).toEqual([
      'a WaveStarted In wave 1: 1 workload',
      'a WaveDone In wave 1: 1 workload',
      'a WaveStarted In wave 2: 1 workload',
      'a WaveDone In wave 2: 1 workload',
    ]);
  });

  test('stalls, is an error after 24 hours, and goes on outside its window', async () => {
    const simulation = await retail({ apps: ['api', 'web'], spec: atNight, resources: [nights()] });
    simulation.clusters.get('a').isBroken = true;
    await simulation.until('2027-03-03T02:04:00Z');
    expect((await simulation.conditions()).a).toMatchObject({ code: 'STALLED', severity: 'WARNING' });
    await simulation.until('2027-03-03T12:00:00Z');
    expect((await simulation.conditions()).a).toMatchObject({ code: 'STALLED', severity: 'ERROR' });
    expect(await attentionItems(simulation)).toEqual(['Stalled a']);
    simulation.clusters.get('a').change({ isBroken: false });
    await simulation.run('1h');
    expect(simulation.restarts('a')).toEqual(['03-02T02:00 api new', '03-03T12:10 web new']);
  });

  test('that falls ill on a finished cluster waits for its fix, and so lets a run end', async () => {
    const simulation = await retail({ clusters: { a: {}, b: {} } });
    simulation.clusters.get('b').change({ injectsBroken: true });
    await simulation.run('2h');
    simulation.clusters.get('a').change({ isBroken: true });
    await simulation.run('1h');
    expect(simulation.controller.outlook()).toBe('stuck');
  });

  describe('with a pod that is replaced before its wave, and fails on the new proxy', () => {
    const straying = async (name, before) => {
      const simulation = await retail({ apps: ['api', 'cart', 'web'] });
      const cluster = simulation.clusters.get('a');
      Object.assign(cluster.apps.web, before);
      await simulation.run('5m');
      const createdAt = name in cluster.apps ? undefined : new Date(simulation.clock.now()).toISOString();
      cluster.change({ apps: { ...cluster.apps, [name]: { revision: 'new', readyAt: Infinity, createdAt } } });
      await simulation.run('1h');
      return simulation;
    };

    test('stalls, and restarts its workload on a retry', async () => {
      const simulation = await straying('web');
      expect((await simulation.conditions()).a).toMatchObject({
        code: 'STALLED',
        details: expect.stringContaining('shop/web has become unhealthy since it was migrated'),
      });
      await simulation.control('retry');
      await simulation.run('1h');
      expect(simulation.restarts('a').map((line) => line.slice(12))).toEqual(['api new', 'web new', 'cart new']);
      expect((await simulation.codes()).a).toBe('COMPLETED');
    });

    test.each([
      ['was down before', 'web', { readyAt: Infinity }],
      ['is newer than the first wave', 'ads', {}],
    ])('goes on if its workload %s', async (_, name, before) => {
      const simulation = await straying(name, before);
      expect((await simulation.codes()).a).toBe('COMPLETED');
    });
  });

  test('stalls on a failed gate, and on a finding before a wave, until each is mended', async () => {
    const simulation = await retail({ apps: ['api', 'web'], migration: { gates } });
    simulation.clusters.get('a').gate = 'Failed';
    await simulation.run('1h');
    expect((await simulation.conditions()).a).toMatchObject({
      code: 'STALLED',
      details: expect.stringContaining('Gate errors'),
    });
    pause(simulation, 'a', true);
    simulation.clusters.get('a').gate = 'Passed';
    await simulation.run('1h');
    expect((await simulation.conditions()).a).toMatchObject({
      code: 'STALLED',
      details: expect.stringContaining('shop/web spec.paused'),
    });
    pause(simulation, 'a', false);
    await simulation.run('1h');
    expect(simulation.restarts('a')).toEqual(['03-01T12:00 api new', '03-01T14:00 web new']);
    expect(await simulation.codes()).toEqual({ retail: 'MODERNIZED', a: 'COMPLETED' });
  });

  test.each([
    ['a retry', (simulation) => simulation.control('retry')],
    ['an edit', (simulation) => simulation.edit({ clusterSelector: { cel: 'true' } })],
  ])('restarts again, after %s, what came up with a broken proxy', async (_, mend) => {
    const simulation = await retail({ apps: ['api', 'web'], migration: { waves: { sizes: [1, '100%'] } } });
    const cluster = simulation.clusters.get('a');
    cluster.injectsBroken = true;
    await simulation.run('1h');
    cluster.injectsBroken = false;
    await mend(simulation);
    await simulation.run('1h');
    expect(simulation.restarts('a')).toEqual(['03-01T12:00 api new', '03-01T13:00 api new', '03-01T13:11 web new']);
    expect(await simulation.codes()).toEqual({ retail: 'MODERNIZED', a: 'COMPLETED' });
  });

  test('does not wait for a finalized cluster that its next migration leaves out, nor call that aborted', async () => {
    const simulation = await retail({ clusters: { a: { next: 'yes' }, b: {} }, migration: { finalizeAfter: '1m' } });
    await simulation.run('1h');
    await simulation.edit({
      from: { revision: 'new' },
      to: { revision: 'old' },
      clusterSelector: { matchLabels: { next: 'yes' } },
    });
    await simulation.run('1h');
    expect(['a', 'b'].map(simulation.restarts)).toEqual([
      ['03-01T12:00 web new', '03-01T13:00 web old'],
      ['03-01T12:00 web new'],
    ]);
    expect(await simulation.codes()).toEqual({ retail: 'FINALIZED' });
  });

  test('reports a label that is put back, does not fight over it, and then moves what came back with it', async () => {
    const simulation = await retail({ apps: ['api', 'web'] });
    await simulation.run('5m');
    const cluster = simulation.clusters.get('a');
    cluster.apps.api.revision = 'old';
    cluster.change({ labels: { 'istio.io/rev': 'old' } });
    await simulation.run('1h');
    expect((await simulation.conditions()).a.details).toContain('pointed Namespace shop back');
    expect(cluster.labels).toEqual({ 'istio.io/rev': 'old' });
    cluster.change({ labels: { 'istio.io/rev': 'new' } });
    await simulation.run('1h');
    expect(simulation.restarts('a')).toEqual(['03-01T12:00 api new', '03-01T13:05 api new', '03-01T13:16 web new']);
  });

  test('reports a label that is put back during a rollback too, and a retry of the cluster goes on with that', async () => {
    const simulation = await retail({ apps: ['api', 'web'] });
    await simulation.run('1h');
    await simulation.edit(deferred);
    await simulation.run('30s');
    simulation.clusters.get('a').change({ labels: { 'istio.io/rev': 'new' } });
    await simulation.run('1h');
    expect((await simulation.conditions()).a.details).toContain('pointed Namespace shop back to Istio revision new');
    await simulation.control('retry', { cluster: 'a' });
    await simulation.run('1h');
    expect(simulation.restarts('a').slice(2)).toEqual(['03-01T13:00 api old', '03-01T14:00 web old']);
    expect(await simulation.codes()).toMatchObject({ a: 'ABORTED' });
  });

  test('keeps its way back while a workload is down, and until a window opens', async () => {
    const simulation = await retail({ spec: atNight, resources: [nights()], migration: { finalizeAfter: '6h' } });
    await simulation.until('2027-03-02T20:00:00Z');
    expect(await simulation.rollout('retail')).toMatchObject({ reason: 'OutsideWindow' });
    simulation.clusters.get('a').change({ isBroken: true });
    await simulation.run('1d');
    expect(await simulation.rollout('retail')).toMatchObject({ reason: 'NotReadyForPass' });
    expect(await attentionItems(simulation)).toEqual(['Unhealthy a']);
    await simulation.control('rollback');
    await simulation.run('1h');
    expect(simulation.restarts('a').at(-1)).toBe('03-03T20:00 web old');
  });

  test.each([
    ['a deferral', (simulation) => simulation.edit(deferred), (simulation) => simulation.edit(automatic), []],
    [
      'a rollback',
      (simulation) => simulation.control('rollback'),
      (simulation) => simulation.control('retry'),
      ['DiffersFromGit undefined'],
    ],
  ])('starts from its first stage after %s is lifted', async (_, stop, start, items) => {
    const simulation = await retail({ clusters: { a: order('early'), b: {} } });
    await simulation.run('1h');
    await stop(simulation);
    await simulation.run('1h');
    expect([simulation.controller.outlook(), await attentionItems(simulation)]).toEqual(['done', items]);
    await start(simulation);
    await simulation.run('1h');
    expect(['a', 'b'].map(simulation.restarts)).toEqual([
      ['03-01T12:00 web new', '03-01T13:01 web old', '03-01T14:00 web new'],
      ['03-01T12:11 web new', '03-01T13:00 web old', '03-01T14:11 web new'],
    ]);
  });

  test('is not turned toward a third revision halfway, and rolls back across that edit', async () => {
    const simulation = await retail();
    await simulation.run('1h');
    await simulation.edit({ to: { revision: 'newer' } });
    await simulation.run('1h');
    expect((await simulation.conditions()).a.details).toContain('still migrating from Istio revision old to new');
    await simulation.control('rollback');
    await simulation.run('1h');
    expect(simulation.restarts('a')).toEqual(['03-01T12:00 web new', '03-01T14:00 web old']);
  });

  test('goes back when the change is deleted, unless it is finalized; a late cluster soaks by itself', async () => {
    const simulation = await retail();
    await simulation.run('1h');
    await simulation.control('complete');
    await simulation.run('1m');
    await expect(simulation.control('rollback', { scope: 'retail' })).rejects.toThrow('cannot be undone');
    await simulation.join('retail', 'late');
    await simulation.run('1d');
    expect(await simulation.codes()).toEqual({ retail: 'FINALIZED', late: 'COMPLETED' });
    await simulation.delete('MeshMigration', 'istio');
    await simulation.run('1h');
    expect(['a', 'late'].map(simulation.restarts)).toEqual([
      ['03-01T12:00 web new'],
      ['03-01T13:01 web new', '03-02T13:01 web old'],
    ]);
    expect((await simulation.status()).rollouts).toEqual([]);
  });

  test('restarts each workload once, whichever write the process dies at', async () => {
    for (let after = 0; after < 30; after++) {
      const simulation = await retail({ apps: ['api', 'web'] });
      simulation.fault = { after, lands: true, kills: true };
      await simulation.run('1h');
      expect(
        simulation.restarts('a').map((line) => line.slice(12)),
        `write ${after}`,
      ).toEqual(['api new', 'web new']);
      expect(await simulation.codes()).toEqual({ retail: 'MODERNIZED', a: 'COMPLETED' });
    }
  });
});
