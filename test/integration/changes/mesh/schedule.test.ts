import { describe, expect, test } from 'vitest';
import { ScopesSummaries } from '../../../../src/engine/cache/scopes-summaries.ts';
import { simulateMesh } from '../../../support/simulation/mesh.ts';
import { atNight, attentionItems, nights, order, pause } from '../../../support/simulation/mesh-setup.ts';

describe('a scheduled fleet', () => {
  const scheduled = (fleets, more) =>
    simulateMesh({ start: '2027-01-10T09:00:00Z', fleets, migration: { scheduled: true }, ...more });

  test('that is ready on 10 January is announced on 14 February, starts on the 15th, and is finalized six business days later', async () => {
    const simulation = await scheduled({ retail: { clusters: { a: {} } } });
    const { stages } = await simulation.rollout('retail');
    expect(stages.find(({ clusters }) => clusters.length > 0).start).toBe('2027-02-15T00:00:00.000Z');
    await simulation.skipTo('2027-02-13');
    await simulation.until('2027-02-13T23:59:00Z');
    expect(await simulation.conditions()).toEqual({
      retail: expect.objectContaining({
        code: 'WILL_BE_SCHEDULED',
        details: expect.stringContaining('2027-02-15T00:00'),
      }),
    });
    await simulation.until('2027-02-14T00:00:00Z');
    expect((await simulation.conditions()).a).toMatchObject({
      code: 'SCHEDULED',
      details: expect.stringContaining('2027-02-15T00:00'),
    });
    await simulation.until('2027-02-23T00:10:00Z');
    expect(simulation.restarts('a')).toEqual(['02-15T00:00 web new']);
    expect(await simulation.codes()).toEqual({ retail: 'MODERNIZED', a: 'COMPLETED' });
    await simulation.run('1m');
    expect(await simulation.codes()).toEqual({ retail: 'FINALIZED' });
  });

  test("counts in its policy's zone and holidays, and announces each cluster with its window", async () => {
    const resources = [nights({ timeZone: 'Europe/Paris', holidays: ['2027-02-01'] })];
    const simulation = await scheduled({ retail: { spec: atNight, clusters: { a: {} } } }, { resources });
    await simulation.skipTo('2027-02-14');
    await simulation.until('2027-02-14T23:00:00Z');
    expect(await simulation.conditions()).toMatchObject({
      retail: { details: 'The migration starts at 2027-02-15T23:00:00.000Z or later.' },
      a: { details: 'Work starts at 2027-02-16T01:00:00.000Z or later, in a maintenance window of policy nights.' },
    });
    await simulation.run('2d');
    expect(simulation.restarts('a')).toEqual(['02-16T01:00 web new']);
  });

  test('has its notice only once no other fleet is incompatible, and names the one that is', async () => {
    const simulation = await scheduled({
      retail: { clusters: { a: {} } },
      bank: { clusters: { b: {} } },
      lab: { labels: { 'mesh-modernization-mode': 'manual' }, clusters: { c: {} } },
    });
    for (const name of ['b', 'c']) pause(simulation, name, true);
    await simulation.skipTo('2027-02-03');
    await simulation.run();
    expect(await simulation.conditions()).toMatchObject({
      retail: {
        code: 'COMPATIBLE',
        details: 'Not scheduled until these fleets pass the preflight check or are deferred: bank.',
      },
      bank: { code: 'INCOMPATIBLE' },
    });
    expect(await attentionItems(simulation)).toEqual(['Blocked b']);
    pause(simulation, 'b', false);
    await simulation.skipTo('2027-03-13');
    await simulation.until('2027-03-16T00:00:00Z');
    expect(['a', 'b', 'c'].map(simulation.restarts)).toEqual([['03-15T00:00 web new'], ['03-15T00:00 web new'], []]);
  });

  test('follows the earlier ones, passes over an empty group, and still gives its clusters a day', async () => {
    const simulation = await scheduled({
      last: { labels: order('late'), clusters: { y: {}, z: order('late') } },
      empty: {},
      first: { labels: { 'mesh-modernization-order': 'early' }, clusters: { a: {} } },
    });
    await simulation.skipTo('2027-02-13');
    await simulation.until('2027-03-20T00:00:00Z');
    expect(['a', 'y', 'z'].flatMap(simulation.restarts)).toEqual([
      '02-15T00:00 web new',
      '02-24T00:11 web new',
      '02-24T00:22 web new',
    ]);
    expect(await simulation.codes()).toEqual({ first: 'FINALIZED', last: 'FINALIZED' });
    expect(simulation.controller.outlook()).toBe('done');
  });

  test('sees where the other fleets stand after every write, in one process', async () => {
    const migration = { scheduled: true, finalizeAfter: '1h', notice: { from: 'Now', fleet: '1h', cluster: '10m' } };
    const fleets = { retail: { clusters: { a: {} } }, bank: { labels: order('late'), clusters: { b: {} } } };
    const simulation = await scheduled(fleets, { migration });
    const [shared, afresh] = [[], []];
    simulation.referee.writing = () => {
      const scopeStates = simulation.controller.cache.view('mesh/istio').scopeStates();
      shared.push(structuredClone(scopeStates[0].environment.scopesSummary(1)));
      afresh.push(new ScopesSummaries(() => scopeStates).of(1));
    };
    pause(simulation, 'b', true);
    await simulation.run('10m');
    pause(simulation, 'b', false);
    await simulation.run('6h');
    expect(await simulation.codes()).toEqual({ retail: 'FINALIZED', bank: 'FINALIZED' });
    expect(afresh.at(0).unready).toEqual(new Set(['retail', 'bank']));
    expect(afresh.at(-1).finished).toContain('bank');
    expect(shared).toEqual(afresh);
  });

  test('names the fleets that it waits for once they are few, so that the progress of many does not rewrite it', async () => {
    const migration = { scheduled: true, finalizeAfter: '1h', notice: { from: 'Now', fleet: '1h', cluster: '10m' } };
    const early = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
    const fleets = Object.fromEntries(early.map((name) => [name, { clusters: { [name]: {} } }]));
    const simulation = await scheduled(
      { ...fleets, last: { labels: order('late'), clusters: { z: {} } } },
      { migration },
    );
    const stored = [];
    simulation.referee.writing = ({ kind, spec }, { message }) =>
      kind === 'Rollout' && spec.scope === 'last' && stored.push(message);
    for (const name of early) pause(simulation, name, true);
    await simulation.run('10m');
    for (const name of early) {
      pause(simulation, name, false);
      await simulation.run('10m');
    }
    for (const scope of early) await simulation.control('pause', { scope });
    for (const scope of early) {
      await simulation.control('resume', { scope });
      await simulation.run('3h');
    }
    const unready = (names) => `Not scheduled until these fleets pass the preflight check or are deferred: ${names}.`;
    expect(stored.filter((message) => /^Not scheduled|finish first/.test(message))).toEqual([
      'Not scheduled until every fleet passes the preflight check or is deferred. To see which have not: sluice status mesh/istio',
      ...['c, d, e, f, g', 'd, e, f, g', 'e, f, g', 'f, g', 'g'].map(unready),
      'Waiting for the earlier fleets to finish first. To see them: sluice status mesh/istio',
      ...['c', 'd', 'e', 'f', 'g'].map((name) => `Waiting for fleet ${name} to finish first.`),
    ]);
    expect((await simulation.codes()).last).toBe('FINALIZED');
  });

  test('is not judged again for an event in another fleet', async () => {
    const simulation = await scheduled({ retail: { clusters: { a: {} } }, bank: { clusters: { b: {} } } });
    await simulation.run('1m');
    const { dueScopes } = simulation.controller.cache.view('mesh/istio');
    const judged = new Set();
    const markSettled = dueScopes.markSettled.bind(dueScopes);
    dueScopes.markSettled = (scopeState, dueAt) => judged.add(scopeState.scope.name) && markSettled(scopeState, dueAt);
    await simulation.control('pause', { scope: 'bank' });
    await simulation.run('1m');
    expect([...judged]).toEqual(['bank']);
    expect((await simulation.rollout('bank')).state).toBe('Paused');
  });

  test('rolls back by itself, shows that for 24 hours, holds the later fleets, and gets a new date when it is retried', async () => {
    const simulation = await scheduled({
      retail: { clusters: { a: order('early'), b: {} } },
      bank: { labels: order('late'), clusters: { c: {} } },
    });
    simulation.clusters.get('b').isBroken = true;
    await simulation.skipTo('2027-02-13');
    await simulation.until('2027-02-15T00:16:30Z');
    expect(await simulation.codes()).toMatchObject({ retail: 'ROLLING_BACK_FLEET', b: 'ROLLING_BACK_CLUSTER' });
    await simulation.until('2027-02-16T00:16:00Z');
    expect(['a', 'b'].map(simulation.restarts)).toEqual([
      ['02-15T00:00 web new', '02-15T00:17 web old'],
      ['02-15T00:11 web new', '02-15T00:16 web old'],
    ]);
    expect((await simulation.conditions()).b).toMatchObject({
      code: 'ABORTED',
      details: expect.stringContaining('No pod has moved'),
    });
    await simulation.skipTo('2027-03-10');
    await simulation.run();
    expect(await simulation.codes()).toEqual({ retail: 'COMPATIBLE', bank: 'WILL_BE_SCHEDULED' });
    simulation.clusters.get('b').isBroken = false;
    await simulation.control('retry', { scope: 'retail' });
    await simulation.skipTo('2027-04-13');
    await simulation.until('2027-04-16T00:00:00Z');
    expect(simulation.restarts('a').at(-1)).toBe('04-15T00:00 web new');
    expect(simulation.restarts('c')).toEqual([]);
  });
});
