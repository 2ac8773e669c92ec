import { describe, expect, test } from 'vitest';
import { deliveryType } from '../../../src/model/resources/delivery.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { sequenceType } from '../../../src/model/resources/sequence.ts';
import { openRevisions } from '../../../src/operations/apply/revisions.ts';
import { readCache } from '../../../src/operations/runtime/runtime.ts';
import { history } from '../../../src/operations/status/history.ts';
import { why } from '../../../src/operations/status/why.ts';
import { change, Simulation } from '../../support/simulation/simulation.ts';

const fleet = (widget = {}) =>
  Simulation.of({
    clusters: ['dev-1', 'int-1', 'ope-1'],
    stages: { dev: { soak: '1h' }, int: { soak: '1h' }, ope: {} },
    widget: { version: 'v1', ...widget },
  });

const given = (simulation, name) =>
  simulation.clusters
    .get(name)
    .writes.filter((write) => 'version' in write)
    .map(({ version }) => version);
const states = async (simulation) =>
  (await history(simulation.runtime, { change, limit: 1 })).revisions.map(({ state }) => state);

test('a revision that the controller opens while apply reads the state is not opened again', async () => {
  const simulation = await fleet();
  await simulation.run('1m');
  // The Rollouts were listed before the controller's writes, and the change and its Deliveries after them.
  const cache = await readCache(simulation.runtime);
  for (const rollout of await simulation.store.list(rolloutType)) cache.remove(rollout);
  await openRevisions(simulation.runtime, cache);
  expect(await states(simulation)).toEqual(['Progressing']);
});

describe('a newer revision', () => {
  test('supersedes the one in flight and starts from the first stage', async () => {
    const simulation = await fleet();
    await simulation.run('90m');
    await simulation.edit({ version: 'v2' });
    await simulation.run('5h');
    expect([given(simulation, 'int-1'), given(simulation, 'ope-1')]).toEqual([['v1', 'v2'], ['v2']]);
    expect(await states(simulation)).toEqual(['Superseded', 'Done']);
  });

  test('with Queue waits its turn, and only the newest has one', async () => {
    const simulation = await fleet({ onNewRevision: 'Queue' });
    await simulation.run('10m');
    for (const version of ['v2', 'v3']) await simulation.edit({ version });
    await simulation.run('8h');
    expect(given(simulation, 'ope-1')).toEqual(['v1', 'v3']);
    expect(await states(simulation)).toEqual(['Done', 'Superseded', 'Done']);
  });

  test('with Queue does not wait for one that has failed on a whole stage within its budget', async () => {
    const simulation = await Simulation.of({
      clusters: ['dev-1', 'ope-1'],
      stages: { dev: { maxFailures: 1 }, ope: {} },
      widget: { version: 'broken', onNewRevision: 'Queue' },
    });
    await simulation.run('1h');
    expect((await simulation.rollout()).reason).toBe('NoHealthyCluster');
    await simulation.edit({ version: 'fixed' });
    await simulation.run('1h');
    expect(simulation.versions()).toEqual({ 'dev-1': 'fixed', 'ope-1': 'fixed' });
  });

  test('with Queue does not wait for the withdrawal of a change that is applied again', async () => {
    const simulation = await fleet({ onNewRevision: 'Queue' });
    await simulation.run('8h');
    await simulation.delete('Widget', 'w');
    await simulation.run('1m');
    const held = [];
    simulation.hooks.observing = () => held.push(simulation.versions()['ope-1']);
    await simulation.edit({ version: 'v2' });
    await simulation.run('8h');
    expect([...new Set(held)]).toEqual(['v1', 'v2']);
  });

  test('waits for a safe point, as does a pause', async () => {
    const simulation = await fleet();
    simulation.hooks.observing = async () => {
      if (!simulation.clusters.get('dev-1').draining) return;
      simulation.hooks.observing = undefined;
      await simulation.control('pause');
    };
    await simulation.run('3h');
    expect(simulation.clusters.get('dev-1')).toMatchObject({ draining: false, version: 'v1' });
    expect(given(simulation, 'int-1')).toEqual([]);
  });

  test('is not made by an edit to how the change travels', async () => {
    const simulation = await fleet();
    await simulation.edit({ timeout: '1m', onFailure: 'Halt', promoteThrough: 'int' });
    await simulation.run('1m');
    expect(await states(simulation)).toHaveLength(1);
  });
});

test('a cancelled rollout leaves clusters as they are, and retry takes it up again', async () => {
  const simulation = await fleet();
  await simulation.run('10m');
  await simulation.control('cancel');
  await simulation.run('5h');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v1' });
  await simulation.control('retry');
  await simulation.run('5h');
  expect(await states(simulation)).toEqual(['Done']);
});

describe('removal', () => {
  const delivered = async () => {
    const simulation = await fleet();
    await simulation.run('3h');
    return simulation;
  };

  test('of a change goes stage by stage, and leaves only its audit log', async () => {
    const simulation = await delivered();
    await simulation.delete('widget', 'w');
    await simulation.run('30m');
    expect(simulation.versions()).toEqual({ 'int-1': 'v1', 'ope-1': 'v1' });
    await simulation.run('3h');
    expect(simulation.versions()).toEqual({});
    for (const type of [simulation.kind.type, rolloutType, deliveryType])
      expect(await simulation.store.list(type)).toEqual([]);
    expect((await history(simulation.runtime, { change, limit: 1 })).events[0].action).toBe('ChangeWithdrawn');
  });

  test('of a change still goes stage by stage when its Sequence was deleted just before it', async () => {
    const simulation = await delivered();
    await simulation.store.delete(await simulation.store.get(sequenceType, 'standard'));
    await simulation.run('1m');
    await simulation.delete('widget', 'w');
    await simulation.run('30m');
    expect(simulation.versions()).toEqual({ 'int-1': 'v1', 'ope-1': 'v1' });
    await simulation.run('3h');
    expect(await simulation.store.list(simulation.kind.type)).toEqual([]);
  });

  test('of a change is undone by applying it again', async () => {
    const simulation = await delivered();
    await simulation.delete('widget', 'w');
    await simulation.run('30m');
    await simulation.edit({});
    await simulation.run('5h');
    expect([given(simulation, 'dev-1'), given(simulation, 'ope-1')]).toEqual([['v1', undefined, 'v1'], ['v1']]);
  });

  test('from a selector withdraws in the turn of the stage', async () => {
    const simulation = await delivered();
    await simulation.edit({ clusterSelector: { matchLabels: { stage: 'dev' } } });
    await simulation.run('30m');
    expect(simulation.versions()).toEqual({ 'dev-1': 'v1', 'ope-1': 'v1' });
  });

  test.each([[[1, 2]], [[2]], [[1]]])(
    'of the Rollouts %j by hand writes to no cluster, and reuses no number',
    async (revisions) => {
      const simulation = await delivered();
      await simulation.edit({ version: 'v2' });
      await simulation.run('3h');
      for (const rollout of await simulation.store.list(rolloutType)) {
        if (revisions.includes(rollout.spec.revision)) await simulation.store.delete(rollout);
      }
      await simulation.run('3h');
      expect(['dev-1', 'ope-1'].map((name) => given(simulation, name))).toEqual([
        ['v1', 'v2'],
        ['v1', 'v2'],
      ]);
      expect(await simulation.rollout()).toMatchObject({ revision: revisions.includes(2) ? 3 : 2, state: 'Done' });
    },
  );

  test('of a Cluster only forgets it', async () => {
    const simulation = await delivered();
    await simulation.delete('cluster', 'int-1');
    await simulation.run('1h');
    expect(simulation.versions()['int-1']).toBe('v1');
    expect((await simulation.store.list(deliveryType)).map(({ spec }) => spec.cluster)).toEqual(['dev-1', 'ope-1']);
  });
});

test('old revisions are pruned, but never a last good one', async () => {
  const simulation = await fleet();
  await simulation.run('3h');
  for (let count = 2; count <= 14; count++) {
    await simulation.edit({ version: `broken-${count}` });
    await simulation.run('10m');
  }
  const kept = (await simulation.store.list(rolloutType)).map(({ spec }) => spec.revision).sort((a, b) => a - b);
  expect(kept).toEqual([1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]);
  expect(simulation.versions()['dev-1']).toBe('v1');
});

test('why gives the whole chain, in order', async () => {
  const stages = { dev: { soak: '1h' }, int: {}, ope: { approval: true } };
  const simulation = await Simulation.of({ clusters: ['dev-1', 'int-1', 'ope-1'], stages, widget: { version: 'v1' } });
  await simulation.run('10m');
  expect((await why(simulation.runtime, 'ope-1')).changes).toMatchObject([
    {
      reason: 'AwaitingApproval',
      waits: [
        { reason: 'EarlierStage', until: '2027-03-01T01:01:00.000Z' },
        { reason: 'EarlierStage' },
        { reason: 'AwaitingApproval' },
      ],
    },
  ]);
});

describe('with two scopes and two passes', () => {
  const regional = (widget) =>
    Simulation.of({
      clusters: ['east', 'west'].flatMap((region) =>
        ['dev', 'ope'].map((stage) => [`${stage}-${region}`, { labels: { region } }]),
      ),
      stages: { dev: { soak: '10m' }, ope: {} },
      widget: { version: 'v1', regional: true, ...widget },
    });

  test('every stage finishes a pass before the next begins, and one scope follows the other', async () => {
    const simulation = await regional();
    const start = simulation.clock.now();
    await simulation.run('3h');
    const timeline = [...simulation.clusters].map(([name, { writes }]) => [name, writes[0].at, writes.at(-1).at]);
    expect(timeline.map(([name, ...times]) => [name, ...times.map((time) => (time - start) / 60_000)])).toEqual([
      ['dev-east', 0, 30],
      ['ope-east', 0, 41],
      ['dev-west', 42, 72],
      ['ope-west', 42, 83],
    ]);
    const { stages } = await simulation.rollout('west');
    expect(stages.map(({ name, pass }) => `${name} ${pass}`)).toEqual([
      'dev prepare',
      'ope prepare',
      'dev switch',
      'ope switch',
    ]);
  });

  test('a suggested command names its scope, so that it does not act on the others', async () => {
    const simulation = await regional();
    await simulation.run('35m');
    expect((await simulation.rollout('east')).message).toMatch(/: sluice complete widget\/w --scope east$/);
  });

  test('a cluster that joins late goes through both passes', async () => {
    const simulation = await regional();
    await simulation.run('3h');
    await simulation.apply(simulation.cluster('ope-new'));
    await simulation.run('5m');
    expect(simulation.clusters.get('ope-new')).toMatchObject({ staged: 'v1', version: 'v1' });
  });

  test('a retry that starts again takes a failed cluster on only when its pass is open again', async () => {
    const simulation = await regional({ onFailure: 'RollBackAll' });
    const cluster = simulation.clusters.get('dev-east');
    cluster.sick = true;
    await simulation.run('1h');
    cluster.sick = false;
    await simulation.control('retry');
    await simulation.run('29m');
    expect((await simulation.rollout('east')).cluster['dev-east'].state).toBe('Failed');
    await simulation.run('3h');
    expect(simulation.controller.outlook()).toBe('done');
  });

  test('an irreversible pass ends the chance to roll back, scope by scope', async () => {
    const simulation = await regional({ irreversible: true });
    await simulation.run('3h');
    await simulation.edit({ version: 'v2' });
    await simulation.run('50m');
    await expect(simulation.control('rollback', { scope: 'east' })).rejects.toThrow('cannot be undone');
    expect((await simulation.control('rollback')).rollouts).toMatchObject([{ scope: 'west' }]);
  });
});
