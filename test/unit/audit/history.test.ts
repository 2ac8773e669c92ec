import { expect, test } from 'vitest';
import { pauseCluster } from '../../../src/operations/controls/cluster.ts';
import { pauseAll, sendControl } from '../../../src/operations/controls/send.ts';
import { auditPage, history } from '../../../src/operations/status/history.ts';
import { change, Simulation } from '../../support/simulation/simulation.ts';

/** Revision 2 fails on dev-1 an hour after the start, and an hour later ana retries it. */
async function badNight() {
  const simulation = await Simulation.of({
    start: '2027-01-01T22:00:00Z',
    clusters: ['dev-1', 'ope-1', 'ope-2'],
    stages: { dev: {}, ope: {} },
    widget: { version: '1' },
  });
  await simulation.run('1h');
  await simulation.edit({ version: 'broken' });
  await simulation.run('1h');
  await simulation.down('1m');
  const ana = { ...simulation.runtime, actor: 'oidc:ana' };
  await sendControl(ana, 'skip', { change, stage: 'ope' });
  await sendControl(ana, 'retry', { change });
  await pauseCluster(ana, { cluster: 'dev-1' });
  const actions = async (request) =>
    (await history(simulation.runtime, { limit: 99, ...request })).events.map(({ action }) => action);
  return { runtime: simulation.runtime, actions };
}

test("a cluster's log has the halt that it caused, and the controls that named it among others", async () => {
  const { runtime, actions } = await badNight();
  const ofDev = await actions({ cluster: 'dev-1' });
  expect(ofDev).toEqual(
    expect.arrayContaining(['Created', 'ClusterDone', 'ClusterFailed', 'RolloutHalted', 'ClusterRolledBack']),
  );
  expect(ofDev.slice(-2)).toEqual(['Retried', 'ClusterPaused']);
  expect((await actions({ cluster: 'ope-2', since: '90m' })).sort()).toEqual(['Retried', 'Skipped']);
  const { items } = await auditPage(runtime, { object: 'cluster/dev-1', limit: 99 });
  expect(items.map(({ action }) => action)).toEqual(ofDev.toReversed());
});

test('the filters combine, and a date stands for its whole day', async () => {
  const { runtime, actions } = await badNight();
  expect(await actions({ actor: 'ana', change, cluster: 'dev-1' })).toEqual(['Retried']);
  expect(await actions({ since: '2027-01-02' })).toEqual(['Skipped', 'Skipped', 'Retried', 'ClusterPaused']);
  const night = { since: '2027-01-02T00:00:00+01:00', until: '2027-01-01', all: false };
  expect((await actions(night)).sort()).toEqual(
    ['Configured', 'RevisionOpened', 'ClusterFailed', 'RolloutHalted', 'ClusterRolledBack'].sort(),
  );
  expect(await history(runtime, { ...night, limit: 1 })).toMatchObject({
    revisions: [{ revision: 2 }],
    hasOlder: true,
  });
  expect(await actions({ change, actor: 'nobody' })).toEqual([]);
});

test.for([
  [{ since: 'yesterday' }, 'since must be a duration such as 12h'],
  [{ until: '2027-01-01T10:00:00' }, 'or a time with its zone'],
  [{ since: '1h', until: '2h' }, 'since (1h) is later than until (2h)'],
  [{ cluster: 'dev-2' }, 'there is no Cluster "dev-2"; did you mean "dev-1"?'],
])('%j is refused', async ([request, message]) => {
  await expect((await badNight()).actions(request)).rejects.toThrow(message);
});

test("a cluster's log says who approved its stage, rolled it back or paused everything, on any size of page", async () => {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: { approval: true } },
    widget: { version: '1' },
  });
  const as = (actor) => ({ ...simulation.runtime, actor });
  for (const send of [
    () => sendControl(as('ana'), 'approve', { change }),
    () => simulation.edit({ version: '2' }),
    () => sendControl(as('bo'), 'rollback', { change }),
    () => pauseAll(as('cy')),
  ]) {
    await simulation.run('10m');
    await send();
  }
  const logOf = async (cluster, limit, cursor) => {
    const { items, next } = await auditPage(simulation.runtime, { cluster, limit, cursor });
    return [...items, ...(next ? await logOf(cluster, limit, next) : [])];
  };
  const peopleIn = (events) => events.flatMap(({ actor, action }) => (actor.length < 4 ? `${actor} ${action}` : []));
  for (const limit of [1, 2, 99]) {
    expect(peopleIn(await logOf('ope-1', limit))).toEqual(['cy PausedAll', 'bo RollbackRequested', 'ana Approved']);
    expect(peopleIn(await logOf('dev-1', limit))).toEqual(['cy PausedAll', 'bo RollbackRequested']);
  }
});
