import { expect, test } from 'vitest';
import { notifierType } from '../../../src/model/resources/notifier.ts';
import { outboxSize } from '../../../src/notifications/decide/outbox.ts';
import { exportState } from '../../../src/operations/backup/export.ts';
import { restore } from '../../../src/operations/backup/restore.ts';
import { receiver, runAndSend } from '../../support/servers/receiver.ts';
import { simulateMesh } from '../../support/simulation/mesh.ts';
import { Fault, Simulation } from '../../support/simulation/simulation.ts';

/** Revision 1 of the widget has been applied beside the receivers. */
async function fleetWith(receivers, { widget, ...options } = {}) {
  const warnings = [];
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: { approval: true } },
    widget: { version: '1', ...widget },
    resources: receivers.flatMap(({ resources }) => resources),
    onError: (subject, error) => error instanceof Fault || warnings.push(`${subject}: ${error.message}`),
    ...options,
  });
  const statusOf = async (name) => (await simulation.store.get(notifierType, name)).status;
  return Object.assign(simulation, { warnings, statusOf, pass: (time) => runAndSend(simulation, time) });
}

async function approveThenFail(fleet, pass = fleet.pass) {
  await pass('10m');
  await fleet.control('approve');
  await pass('10m');
  await fleet.edit({ version: 'broken' });
  await pass('20m');
}
const story = ['ApprovalNeeded 1 ope', 'Completed 1', 'Halted 2 dev'];

test('each event is told once to those who want it, and an idle fleet writes nothing', async () => {
  const all = await receiver('all');
  const halts = await receiver('halts', { events: ['Halted'], changes: ['widget/*'], scopes: ['all'] });
  const others = [await receiver('x', { changes: ['widget/x'] }), await receiver('east', { scopes: ['east'] })];
  const fleet = await fleetWith([all, halts, ...others]);
  await approveThenFail(fleet);
  await fleet.control('retry');
  await fleet.pass('20m');
  await fleet.edit({ version: '3' });
  await fleet.pass('10m');
  await fleet.control('rollback');
  await fleet.pass('10m');
  await fleet.delete('Widget', 'w');
  await fleet.pass('10m');
  await fleet.control('approve');
  await fleet.pass('10m');

  const later = ['ApprovalNeeded 3 ope', 'RollingBack 3', 'RolledBack 3', 'ApprovalNeeded 4 ope', 'Completed 4'];
  expect(all.summaries()).toEqual([...story, 'Halted 2 dev', ...later]);
  expect(all.attempts).toHaveLength(all.summaries().length);
  expect(halts.accepted.map(({ data }) => data)).toMatchObject(
    Array(2).fill({ count: 1, clusters: ['dev-1'], message: expect.stringContaining('broken is not healthy') }),
  );
  expect(others.flatMap(({ attempts }) => attempts)).toEqual([]);
  const { writes } = fleet;
  await fleet.down('1h');
  await fleet.pass('3h');
  expect([fleet.writes, fleet.warnings]).toEqual([writes, []]);
});

test('a rollout that takes itself back tells of its halt too', async () => {
  const hook = await receiver('hook');
  await approveThenFail(await fleetWith([hook], { widget: { onFailure: 'RollBackAll' } }));
  expect(hook.summaries().filter((each) => each !== 'RollingBack 2')).toEqual([...story, 'RolledBack 2']);
});

test('what came and went while the receiver was down arrives in order, after Sluice was down too', async () => {
  const [dead, silent, alive] = await Promise.all(['dead', 'silent', 'alive'].map((name) => receiver(name)));
  Object.assign(dead, { answer: 'down' });
  Object.assign(silent, { answer: 'silent' });
  const fleet = await fleetWith([dead, silent, alive]);
  await approveThenFail(fleet, (time) => fleet.run(time));
  await expect.poll(alive.summaries).toEqual(story);
  await expect
    .poll(() => fleet.statusOf('dead'))
    .toMatchObject({ state: 'Failing', reason: 'ReceiverUnreachable', pending: 3 });
  expect(await fleet.statusOf('silent')).toMatchObject({ state: 'Sending', pending: 3 });
  expect(fleet.warnings).toEqual([expect.stringContaining('notifier/dead: The receiver cannot be reached')]);

  await fleet.down('1h');
  for (const each of [dead, silent]) each.answer = 200;
  await fleet.pass();
  expect([dead.summaries(), silent.summaries()]).toEqual([story, story]);
  expect(dead.accepted[0].id).toBe(dead.attempts[0].message.id);
  expect(await fleet.statusOf('dead')).toMatchObject({ state: 'Ready', pending: 0 });
});

test.for([true, false])('a crash at any write of a failing rollout loses nothing (it lands: %s)', async (lands) => {
  for (let after = 0, hasCrashed = true; hasCrashed; after++) {
    const hook = await receiver('hook');
    const fleet = await fleetWith([hook], { clusters: ['dev-1'], stages: { dev: {} }, widget: { version: 'broken' } });
    fleet.fault = { after, lands, kills: true };
    await fleet.pass('10m');
    hasCrashed = fleet.fault === undefined;
    expect(hook.summaries(), `after write ${after}`).toEqual(['Halted 1 dev']);
    if (!hasCrashed) expect(after).toBeGreaterThan(10);
  }
});

test('a halt that was stored and not yet noted is told, although it is lifted before Sluice returns', async () => {
  const hook = await receiver('hook');
  const fleet = await fleetWith([hook], { widget: { version: 'broken' } });
  const writing = fleet.referee.writing.bind(fleet.referee);
  fleet.referee.writing = (target, next) => {
    if (target.kind === 'Notifier' && next.pending > 0) throw new Fault();
    writing(target, next);
  };
  await fleet.run('10m');
  await fleet.down('1m');
  fleet.referee.writing = writing;
  expect(hook.attempts).toEqual([]);
  await fleet.edit({ version: '2' });
  await fleet.pass('10m');
  expect(hook.summaries()).toEqual(['Halted 1 dev', 'ApprovalNeeded 2 ope']);
});

test('a new receiver and a wider filter get no history', async () => {
  const [late, narrow] = [await receiver('late'), await receiver('narrow', { events: ['Stalled'] })];
  const fleet = await fleetWith([narrow]);
  await approveThenFail(fleet);
  delete narrow.resources[1].spec.events;
  await fleet.apply(...late.resources, ...narrow.resources);
  await fleet.pass('1m');
  await fleet.edit({ version: '3' });
  await fleet.pass('10m');
  expect([late.summaries(), narrow.summaries()]).toEqual([['ApprovalNeeded 3 ope'], ['ApprovalNeeded 3 ope']]);
});

test('clusters that stall at every retry make one message, one entry each in the log, and a status that does not grow with them', async () => {
  const sizes = [];
  for (const count of [2, 12]) {
    const hook = await receiver('hook');
    const clusters = Array.from({ length: count }, (_, index) => `dev-${index}`);
    const fleet = await fleetWith([hook], { clusters, stages: { dev: {} } });
    fleet.hooks.acting = () => Promise.reject(new Error('the cloud denies it'));
    await fleet.pass('1m');
    expect(hook.summaries()).toEqual(['Stalled 1 dev']);
    expect(hook.accepted[0].data.message).toContain('the cloud denies it');
    const events = await fleet.store.audit.list({ limit: 1000 });
    const logged = events.filter(({ cluster }) => cluster === 'dev-0').map(({ action }) => action);
    expect(fleet.warnings.length).toBeGreaterThan(3 * count);
    expect(logged).toEqual(['ClusterStarted', 'ClusterStalled']);
    sizes.push(JSON.stringify(await fleet.statusOf('hook')).length);
  }
  expect(sizes[1]).toBe(sizes[0]);
});

test('a scheduled fleet is told its date, and then of its clusters a day ahead; a deferral is no halt', async () => {
  const [hook, bank] = [await receiver('hook', { scopes: ['retail'] }), await receiver('bank', { scopes: ['bank'] })];
  const mesh = await simulateMesh({
    start: '2027-01-10T09:00:00Z',
    fleets: { retail: { clusters: { a: {}, b: {} } }, bank: { clusters: { c: {} } }, empty: {} },
    migration: { scheduled: true, fleets: [{ name: 'bank', strategy: 'Deferred' }] },
    resources: [...hook.resources, ...bank.resources],
  });
  const earliestStart = '2027-02-15T00:00:00.000Z';
  await runAndSend(mesh);
  await mesh.skipTo('2027-02-13T23:00:00Z');
  await runAndSend(mesh, '59m');
  expect(hook.accepted).toMatchObject([{ type: 'AdvanceNotice', data: { scope: 'retail', earliestStart } }]);
  await runAndSend(mesh, '2m');
  expect(hook.accepted.slice(1)).toMatchObject([
    { type: 'AdvanceNotice', data: { clusters: ['a', 'b'], earliestStart } },
  ]);
  await runAndSend(mesh, '25h');
  await mesh.edit({ fleets: ['bank', 'retail'].map((name) => ({ name, strategy: 'Deferred' })) });
  await runAndSend(mesh, '1h');
  expect(hook.accepted.slice(2).map(({ type }) => type)).toEqual(['RollingBack', 'RolledBack']);
  expect(bank.attempts).toEqual([]);
});

test('a message that is refused holds up no other', async () => {
  const hook = await receiver('hook');
  hook.answer = ({ type }) => (type === 'ApprovalNeeded' ? 422 : 200);
  const fleet = await fleetWith([hook]);
  await approveThenFail(fleet);
  for (let retry = 0; retry < 4; retry++) await fleet.pass('30s');
  expect(hook.summaries().sort()).toEqual(story.slice(1));
  expect(await fleet.statusOf('hook')).toMatchObject({ state: 'Failing', reason: 'MessageRefused', pending: 1 });
});

test('what finds the outbox full is sent once that has emptied', async () => {
  const hook = await receiver('hook');
  hook.answer = 503;
  const fleet = await fleetWith([hook]);
  await fleet.pass('10m');
  await fleet.down('1m');
  const stored = await fleet.store.get(notifierType, 'hook');
  const outbox = Array(outboxSize).fill(stored.status.outbox[0]);
  await fleet.store.updateStatus(stored, { ...stored.status, outbox, pending: outboxSize });
  await fleet.control('approve');
  await fleet.pass('10m');
  expect((await fleet.statusOf('hook')).outbox).toEqual(outbox);
  hook.answer = 200;
  await fleet.pass('1m');
  expect(hook.summaries()).toEqual(story.slice(0, 2));
});

test('a restored state sends what was owed, and nothing that was sent', async () => {
  const hook = await receiver('hook');
  hook.answer = ({ type }) => (type === 'Halted' ? 503 : 200);
  const fleet = await fleetWith([hook]);
  await approveThenFail(fleet);
  await fleet.down('1h');
  const text = JSON.stringify((await exportState(fleet.runtime, { withSecrets: true })).dump);

  const moved = new Simulation({ start: new Date(fleet.clock.now()).toISOString() });
  for (const [name, cluster] of fleet.clusters) moved.clusters.set(name, cluster);
  await restore(moved.runtime, { file: 'dump', text });
  await moved.referee.start();
  hook.answer = 200;
  await runAndSend(moved, '1m').finally(() => moved.close());
  expect(hook.accepted.map(({ type }) => type)).toEqual(['ApprovalNeeded', 'Completed', 'Halted']);
});
