import { expect, test } from 'vitest';
import { approveSeveral, awaitedApprovals } from '../../../src/operations/controls/approvals.ts';
import { pauseCluster } from '../../../src/operations/controls/cluster.ts';
import { controls, pauseAll } from '../../../src/operations/controls/send.ts';
import { submitControl, submitFleetWide } from '../../../src/operations/controls/submit.ts';
import { attention } from '../../../src/operations/overview/attention.ts';
import { listOffers } from '../../../src/operations/overview/available-controls.ts';
import { storedTypes } from '../../../src/operations/runtime/stored-types.ts';
import { resource } from '../../support/cli/workspace.ts';
import { fleetAwaitingApproval } from '../../support/simulation/fleet/awaiting-approval.ts';
import { change, Simulation } from '../../support/simulation/simulation.ts';

const preview = async ({ runtime }, name, request) =>
  (await submitControl(runtime, name, { change, dryRun: true, ...request })).rollouts[0];

/** Revision 2 is in dev, where the clusters in `away` do not answer. */
async function rolloutWithout(away, { clusters = ['dev-1', 'dev-2', 'ope-1'], version = '2', dev = {} } = {}) {
  const simulation = await Simulation.of({
    clusters,
    stages: { dev, ope: { approval: true } },
    widget: { version: '1' },
  });
  await simulation.control('approve');
  await simulation.run('3h');
  for (const name of away) simulation.clusters.get(name).change({ reachable: false });
  await simulation.edit({ version });
  await simulation.run('10m');
  return simulation;
}

test('no dry run stores anything, and only a hint speaks of commands and flags', async () => {
  const simulation = await rolloutWithout(['dev-2'], { dev: { soak: '1h' } });
  const { runtime, store } = simulation;
  const everything = () =>
    Promise.all([store.audit.list({ limit: 1000 }), ...storedTypes(runtime.kinds).map((type) => store.list(type))]);
  const texts = [];
  const collect = (answer) =>
    answer.then(
      (report) => texts.push(JSON.stringify(report, (key, value) => (key === 'hint' ? undefined : value))),
      (error) => texts.push(error.brief ?? error.message),
    );
  const steps = [
    () => {},
    () => simulation.edit({ version: 'broken' }),
    () => simulation.control('cancel'),
    () => simulation.control('rollback'),
    () => pauseAll(runtime),
  ];
  for (const step of steps) {
    await step();
    await simulation.run('10m');
    const before = await everything();
    for (const name of Object.keys(controls)) {
      for (const target of name === 'skip' ? [{ cluster: 'dev-1' }, { cluster: 'dev-2' }] : [{}, { revision: 1 }])
        await collect(submitControl(runtime, name, { change, dryRun: true, ...target }));
    }
    for (const name of ['pause', 'resume']) await collect(submitFleetWide(runtime, name, { dryRun: true }));
    await collect(pauseCluster(runtime, { cluster: 'dev-1', for: 'soon', dryRun: true }));
    await collect(pauseCluster(runtime, { cluster: 'dev-1', dryRun: true }));
    expect(await everything()).toEqual(before);
  }
  expect(texts.filter((text) => /sluice |--[a-z]/.test(text))).toEqual([]);
  expect(texts.join()).toContain('Everything is paused, so nothing moves until that pause ends.');
});

test.each([
  [['dev-2'], ['dev-1', 'dev-2', 'ope-1'], [], 'Done'],
  [
    ['dev-2'],
    ['dev-2', 'ope-1'],
    ['Stage dev stays blocked: all of its clusters are then skipped, so none of them can test the revision.'],
    'Blocked',
  ],
  [
    ['dev-2', 'dev-3'],
    ['dev-1', 'dev-2', 'dev-3', 'ope-1'],
    ['Stage dev stays blocked by other clusters that are unreachable or paused: dev-3.'],
    'Blocked',
  ],
])('with %j of %j away, skip warns if the stage then stays blocked', async (away, clusters, warnings, state) => {
  const simulation = await rolloutWithout(away, { clusters });
  const offered = (await listOffers(simulation.runtime, {})).items.filter(({ control }) => control === 'skip');
  expect(offered.map(({ cluster }) => cluster)).toEqual(away);
  expect((await preview(simulation, 'skip', { cluster: 'dev-2' })).warnings).toEqual(warnings);
  await simulation.control('skip', { cluster: 'dev-2' });
  await simulation.run('10m');
  expect((await simulation.rollout()).stage.dev.state).toBe(state);
});

test('skip warns if other failures keep the rollout halted', async () => {
  const simulation = await rolloutWithout([], { version: 'broken' });
  expect((await preview(simulation, 'skip', { cluster: 'dev-2' })).warnings).toEqual([
    'The rollout stays halted by other failures in stage dev.',
  ]);
});

test('an approval shows what was skipped in an earlier stage, and a soak that was cut short', async () => {
  const simulation = await rolloutWithout(['dev-2'], { dev: { soak: '1h' } });
  await simulation.control('skip', { cluster: 'dev-2' });
  await simulation.run('5m');
  expect((await preview(simulation, 'approve')).earlierStages).toMatchObject([
    { state: 'Soaking', message: expect.stringContaining('so far') },
  ]);
  await simulation.control('complete');
  await simulation.run('1m');
  expect((await preview(simulation, 'approve')).earlierStages).toEqual([
    {
      name: 'dev',
      state: 'Done',
      clusters: { total: 2, done: 1, failed: 0, skipped: 1 },
      message: expect.stringMatching(/^1 of 2 clusters done. Skipped: dev-2. An operator ended the soak after \dm/),
    },
  ]);
});

test('several approvals are refused as a whole if one has a newer revision', async () => {
  const { simulation, operator, inProduction } = await fleetAwaitingApproval();
  const { items: approvals } = await awaitedApprovals(simulation.runtime, {});
  await operator.edit('addon/base');
  await expect(approveSeveral(simulation.runtime, { approvals })).rejects.toThrow(
    'nothing was approved: addon/base is at revision 2, not 1',
  );
  await expect(approveSeveral(simulation.runtime, { approvals: [{ change: 'addon/app' }] })).rejects.toThrow(
    'names no revision',
  );
  expect(await inProduction()).toEqual([undefined, undefined]);
});

test('a revision that arrives between two approvals is not approved, and the report says so', async () => {
  const { simulation, operator, inProduction } = await fleetAwaitingApproval();
  const { runtime, store } = simulation;
  const { items: approvals } = await awaitedApprovals(runtime, {});
  const update = store.update.bind(store);
  store.update = async (resource) => {
    store.update = update;
    const updated = await update(resource);
    await operator.edit('addon/base');
    return updated;
  };
  expect(await approveSeveral(runtime, { approvals })).toMatchObject({
    approved: [{ change: 'addon/app', revision: 1 }],
    notApproved: [{ change: 'addon/base', revision: 1, message: 'Not approved: addon/base is at revision 2, not 1.' }],
  });
  await simulation.run(15 * 60_000);
  expect(await inProduction()).toEqual(['1.1.0', undefined]);
});

test('drift shows on a cluster that is behind, and its repair and an approval say that they wait for the window', async () => {
  const simulation = await Simulation.of({
    start: '2027-01-01T12:00:00Z',
    resources: [resource('MaintenancePolicy', 'nights', { windows: [{ start: '22:00', duration: '4h' }] })],
    clusters: ['dev-1', ['ope-1', { maintenancePolicy: 'nights' }]],
    stages: { dev: {}, ope: { approval: true } },
    widget: { version: '1' },
  });
  await simulation.control('approve');
  await simulation.run('1h');
  await simulation.edit({ version: '2' });
  await simulation.run('10m');
  const window = 'It waits for the next maintenance window, at 2027-01-01T22:00:00Z.';
  expect((await preview(simulation, 'approve')).warnings).toEqual([`No cluster of stage ope may start now. ${window}`]);

  simulation.clusters.get('ope-1').change({ drifted: true });
  await simulation.run('1m');
  expect((await simulation.rollout()).cluster['ope-1']).toMatchObject({
    state: 'Drifted',
    message: 'Someone edited it.',
  });
  expect((await attention(simulation.runtime)).items).toContainEqual(
    expect.objectContaining({ need: 'Drifted', clusters: ['ope-1'], message: 'Someone edited it.' }),
  );
  expect(await preview(simulation, 'retry', { cluster: 'ope-1' })).toMatchObject({
    message: expect.stringContaining('applies revision 1 again'),
    warnings: [`The retry does not start at once on ope-1. ${window}`],
  });
});
