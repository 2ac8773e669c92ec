// Each preview is held against what the clusters really run once the rollback has ended.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refused } from '../../../src/model/reporting/errors.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { deliveryType, newDelivery } from '../../../src/model/resources/delivery.ts';
import { submitControl } from '../../../src/operations/controls/submit.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../support/simulation/fleet/scripted.ts';
import { change, Simulation, secret } from '../../support/simulation/simulation.ts';

async function switchOff({ store }, name) {
  const cluster = await store.get(clusterType, name);
  await store.update({
    ...cluster,
    metadata: { ...cluster.metadata, annotations: { 'widgets.sluice.dev/enable-w': 'false' } },
  });
}

const preview = async ({ runtime }, request = {}) =>
  (await submitControl(runtime, 'rollback', { change, dryRun: true, ...request })).rollouts[0];

const messagesOf = ({ targets }) =>
  Object.fromEntries(targets.map(({ clusters, message }) => [clusters.join(), message]));

/** Rolls back, and expects each cluster to end with the version that was named. `adopted` is what they ran before. */
async function expectRollbackAsPreviewed(simulation, request = {}, adopted = {}) {
  const previewed = await preview(simulation, request);
  const sent = await submitControl(simulation.runtime, 'rollback', { change, ...request });
  expect(sent.rollouts[0].targets).toEqual(previewed.targets);
  for (const cluster of simulation.clusters.values()) cluster.change({ reachable: true });
  await simulation.run('1h');
  const named = previewed.targets.flatMap(({ clusters, revision, next }) =>
    clusters.map((name) => [name, (next ?? revision) ? `v${next ?? revision}` : adopted[name]]),
  );
  const everyone = [...simulation.clusters.keys()].map((name) => [name, adopted[name]]);
  expect(simulation.versions()).toEqual(Object.fromEntries([...everyone, ...named]));
  return previewed;
}

test('a rollback names the clusters that go back, and those that stay as they are', async () => {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'dev-away', 'dev-off', 'ope-1'],
    stages: { dev: { soak: '1h' }, ope: {} },
    widget: { version: 'v1' },
  });
  await simulation.run('2h');
  simulation.cluster('dev-adopted');
  simulation.clusters.get('dev-adopted').change({ version: 'by hand' });
  await simulation.edit({ version: 'v2' });
  await simulation.run('5m');
  await simulation.apply(simulation.cluster('dev-new'), simulation.cluster('dev-adopted'));
  await switchOff(simulation, 'dev-off');
  await simulation.run('5m');
  simulation.clusters.get('dev-away').change({ reachable: false });
  await simulation.run('1m');

  expect(messagesOf(await expectRollbackAsPreviewed(simulation))).toEqual({
    'dev-1,dev-new': 'Goes back to revision 1 (v1).',
    'dev-away': 'Goes back to revision 1 (v1). This waits until the cluster is reachable.',
    'dev-adopted': expect.stringMatching(
      /^Loses widget.w: .* Its stage has passed revision 1 \(v1\), so it gets that next/,
    ),
    'dev-off': 'Stays without widget/w, which is switched off there.',
    'ope-1': 'Stays on revision 1 (v1).',
  });
});

test('a cluster that only the new revision selects is not promised what it had before', async () => {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: {} },
    widget: { version: 'v1', clusterSelector: { matchLabels: { stage: 'dev' } } },
  });
  await simulation.run('10m');
  await simulation.edit({ version: 'v2', clusterSelector: {} });
  await simulation.run('10m');
  const previewed = await expectRollbackAsPreviewed(simulation);
  expect(messagesOf(previewed)['ope-1']).toBe(
    'Cannot go back, because it has no earlier revision to return to. It keeps revision 2 (v2).',
  );
  expect(previewed.warnings).toEqual(['1 cluster cannot go back.']);
});

test('a cluster whose own rollback has failed is not said to be back', async () => {
  const simulation = await Simulation.of({ clusters: ['dev-1'], stages: { dev: {} }, widget: { version: 'v1' } });
  await simulation.run('10m');
  simulation.clusters.get('dev-1').change({ sick: true });
  await simulation.edit({ version: 'v2' });
  await simulation.run('20m');
  expect(messagesOf(await preview(simulation))).toEqual({
    'dev-1': expect.stringContaining('its rollback has failed'),
  });
  await simulation.control('rollback');
  await simulation.run('20m');
  expect((await simulation.rollout()).reason).toBe('RollbackFailed');
});

test('the rollback of an edit leaves each cluster its revision', async () => {
  const simulation = await Simulation.of({
    resources: [secret('token', 'old')],
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: { soak: '1h' }, ope: {} },
    widget: { version: 'v1', secrets: [{ name: 'token' }] },
  });
  await simulation.run('2h');
  await simulation.apply(secret('token', 'new'));
  await simulation.run('10m');
  expect(simulation.configs('token')).toEqual({ 'dev-1': 'new', 'ope-1': 'old' });
  expect(messagesOf(await preview(simulation))).toEqual({
    'dev-1': 'Loses the edit, and keeps its revision.',
    'ope-1': 'Stays without the edit.',
  });
  await simulation.control('rollback');
  await simulation.run('10m');
  expect([simulation.configs('token'), simulation.versions()]).toEqual([
    { 'dev-1': 'old', 'ope-1': 'old' },
    { 'dev-1': 'v1', 'ope-1': 'v1' },
  ]);
});

const names = ['dev-1', 'dev-2', 'ope-1', 'ope-2'];
const someCluster = fc.constantFrom(...names);
const event = fc.oneof(
  { weight: 3, arbitrary: fc.record({ edit: fc.constantFrom({}, {}, { stage: 'dev' }, { stage: 'ope' }) }) },
  { weight: 1, arbitrary: fc.record({ rejectedBy: someCluster }) },
  { weight: 1, arbitrary: fc.record({ away: someCluster }) },
  { weight: 1, arbitrary: fc.record({ off: someCluster }) },
);
const history = fc.record({
  events: fc.array(fc.tuple(event, fc.constantFrom('30s', '4m', '20m')), { minLength: 1, maxLength: 5 }),
  to: fc.constantFrom(undefined, undefined, 1),
  isAdopted: fc.boolean(),
});

test.each(fc.sample(history, { seed: 1, numRuns: 40 }))(
  'a generated history is rolled back as previewed %#',
  async ({ events, to, isAdopted }) => {
    const simulation = await Simulation.of({
      clusters: names,
      stages: { dev: { soak: '5m', allowEmpty: true }, ope: { maxConcurrency: 1 } },
    });
    const adopted = isAdopted && !events.some(([{ off, edit }]) => off || edit?.stage) ? { 'dev-2': 'by hand' } : {};
    simulation.clusters.get('dev-2').change({ version: adopted['dev-2'] });
    let revision = 0;
    const edit = (matchLabels = {}) => simulation.edit({ version: `v${++revision}`, clusterSelector: { matchLabels } });
    await edit();
    await simulation.run('20m');
    for (const [{ rejectedBy, away, off, edit: labels }, pause] of events) {
      if (rejectedBy) simulation.clusters.get(rejectedBy).rejects.add(`v${revision + 1}`);
      if (away) simulation.clusters.get(away).change({ reachable: false });
      if (off) await switchOff(simulation, off);
      await edit(labels);
      await simulation.run(pause);
      if (away)
        await simulation.control('skip', { cluster: away }).catch((error) => expect(error).toBeInstanceOf(Refused));
    }
    await expectRollbackAsPreviewed(simulation, { to, force: true }, adopted);
  },
);

test('ten thousand clusters make one line', async () => {
  const simulation = await Simulation.of({ clusters: ['dev-0'], stages: { dev: {} }, widget: { version: 'v1' } });
  await simulation.run('5m');
  await simulation.edit({ version: 'v2' });
  await simulation.run('5m');
  await simulation.down('0s');
  simulation.referee.stop();
  const [[cluster], [delivery]] = [await simulation.store.list(clusterType), await simulation.store.list(deliveryType)];
  for (let index = 1; index < 10_000; index++) {
    const name = `dev-${index}`;
    await simulation.store.create(clusterType, { ...cluster, metadata: { name } });
    await simulation.store.updateStatus(
      await simulation.store.create(deliveryType, newDelivery(change, name)),
      delivery.status,
    );
  }
  const { targets } = await preview(simulation);
  expect(targets).toMatchObject([{ outcome: 'Restored', revision: 1, count: 10_000 }]);
  expect(targets[0].clusters).toHaveLength(10);
});

async function kindUnderWay(id, isUnderWay, fields = {}) {
  const clusters = ['dev', 'ope'].map((stage) => ({ name: stage, stage, region: 'east' }));
  const run = await fleetOf([], { clusters, stages: { dev: {}, ope: { approval: true } }, ...fields });
  const { simulation, operator } = run;
  const stateOf = (name) => simulation.clusters.get(name).state;
  await operator.edit(id);
  await simulation.runUntil(() => isUnderWay(stateOf('dev')));
  expect(isUnderWay(stateOf('dev'))).toBe(true);
  const rollBack = async () => {
    const messages = messagesOf(await preview(simulation, { change: id }));
    await operator.control('rollback', { change: id });
    await simulation.run(minutes(40));
    return messages;
  };
  return { stateOf, rollBack };
}

test('a first taint policy is taken off', async () => {
  const isTainted = ({ nodes }) => nodes.some(({ spec }) => spec.taints.some(({ key }) => key === 'team'));
  const { stateOf, rollBack } = await kindUnderWay('taint/edge', isTainted, { taintEffect: 'NoSchedule' });
  expect(await rollBack()).toEqual({
    dev: expect.stringMatching(/^Loses taint.edge/),
    ope: 'Stays without taint/edge.',
  });
  expect(isTainted(stateOf('dev'))).toBe(false);
});

test('a mesh migration goes back to where it began', async () => {
  const hasMoved = ({ pods }) => pods.some(({ proxy }) => proxy === 'new');
  const { stateOf, rollBack } = await kindUnderWay('mesh/istio', hasMoved, { stages: { all: {} } });
  expect(await rollBack()).toEqual({ 'dev,ope': 'Goes back to what it ran before mesh/istio began.' });
  expect(['dev', 'ope'].map(stateOf).some(hasMoved)).toBe(false);
});

test('an upgrade takes back its unfinished pools, and keeps its control plane', async () => {
  const hasNewPools = ({ pools }) => pools.length > 2;
  const { stateOf, rollBack } = await kindUnderWay('upgrade/k8s', hasNewPools, { blueGreenPools: ['main', 'edge'] });
  expect(await rollBack()).toEqual({
    dev: 'The unfinished work is taken back, and the finished work stays.',
    ope: 'Stays without upgrade/k8s.',
  });
  expect([hasNewPools(stateOf('dev')), stateOf('dev').controlPlane.version]).toEqual([false, '1.34.2']);
});
