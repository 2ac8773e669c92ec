import { expect, test } from 'vitest';
import { pendingEventsOf } from '../../../src/model/audit/controls.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { deliveryType } from '../../../src/model/resources/delivery.ts';
import { pauseType } from '../../../src/model/resources/pause.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { apply } from '../../../src/operations/apply/apply.ts';
import { pauseCluster, resumeCluster } from '../../../src/operations/controls/cluster.ts';
import { pauseAll, resumeAll, sendControl } from '../../../src/operations/controls/send.ts';
import { bundleOf } from '../../support/inputs/bundles.ts';
import { change, Simulation } from '../../support/simulation/simulation.ts';
import { diesAfter } from '../../support/store/dying-store.ts';

const reason = 'INC-7';
const control = (name, more) => (runtime) => sendControl(runtime, name, { change, reason, ...more });
const pauseDev = (runtime) => pauseCluster(runtime, { cluster: 'dev-1', reason });

/** Each of these returns the cluster of every stored control, or `undefined` for a control that has none. */
const ofRollout = (has) => async (store) =>
  (await store.list(rolloutType)).filter(({ spec }) => has(spec)).map(() => undefined);
const skipped = async (store) =>
  (await store.list(deliveryType)).filter(({ spec }) => spec.skip).map(({ spec }) => spec.cluster);
const devPaused = (wanted) => async (store) =>
  'sluice.dev/pause' in ((await store.get(clusterType, 'dev-1')).metadata.annotations ?? {}) === wanted
    ? ['dev-1']
    : [];
const pauses = (wanted) => async (store) => ((await store.list(pauseType)).length === wanted ? [undefined] : []);

async function applyPausedCluster(runtime, simulation) {
  const cluster = simulation.cluster('dev-1', { annotations: { 'sluice.dev/pause': 'true' } });
  await apply(runtime, { bundle: await bundleOf(runtime, [cluster]), reason });
}

async function waitingForApproval() {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1', 'ope-2'],
    stages: { dev: {}, ope: { approval: true } },
    widget: { version: '1' },
  });
  await simulation.run('1m');
  await simulation.down('1s');
  return simulation;
}

test.for([
  ['pause', 'Paused', control('pause'), ofRollout(({ paused }) => paused)],
  ['approve', 'Approved', control('approve'), ofRollout(({ approved }) => approved)],
  ['skip of a stage', 'Skipped', control('skip', { stage: 'ope' }), skipped],
  ['cluster pause', 'ClusterPaused', pauseDev, devPaused(true)],
  ['a pause in a file', 'ClusterPaused', applyPausedCluster, devPaused(true)],
  [
    'cluster resume',
    'ClusterResumed',
    (runtime) => resumeCluster(runtime, { cluster: 'dev-1', reason }),
    devPaused(false),
    pauseDev,
  ],
  ['pause --all', 'PausedAll', (runtime) => pauseAll(runtime, reason), pauses(1)],
  ['resume --all', 'ResumedAll', (runtime) => resumeAll(runtime, reason), pauses(0), pauseAll],
])(
  '%s has one event for each stored control, after whichever write it dies',
  async ([, action, send, stored, prepare]) => {
    const counts = [];
    for (let writes = 0, hasDied = true; hasDied; writes++) {
      const simulation = await waitingForApproval();
      const { store, runtime } = simulation;
      await prepare?.(runtime);
      hasDied = await diesAfter(writes, { ...runtime, actor: 'ana' }, (dying) => send(dying, simulation));
      // The first controller dies while the resource still carries the event, and the second copies it again.
      await simulation.run('1s');
      await simulation.down('1s');
      await simulation.run('1m');

      const events = await store.audit.list({ action, limit: 9 });
      const expected = (await stored(store)).map((cluster) => ['ana', reason, cluster]);
      expect(events.map((each) => [each.actor, each.reason, each.cluster])).toEqual(expected);
      const resources = await Promise.all(
        [rolloutType, deliveryType, clusterType, pauseType].map((each) => store.list(each)),
      );
      expect(resources.flat().flatMap(pendingEventsOf)).toEqual([]);
      counts.push(events.length);
    }
    expect([counts[0], counts.at(-1) > 0, counts.length > 2]).toEqual([0, true, true]);
  },
);

test('with no controller, the next control saves the event of one whose sender died', async () => {
  const { runtime, store } = await waitingForApproval();
  await diesAfter(1, runtime, control('pause'));
  await control('resume')(runtime);
  await pauseAll(runtime);
  await diesAfter(2, runtime, resumeAll);
  await pauseAll(runtime);
  const actions = (await store.audit.list({ limit: 5 })).map(({ action }) => action);
  expect(actions).toEqual(['Paused', 'Resumed', 'PausedAll', 'ResumedAll', 'PausedAll']);
  expect(await store.list(pauseType)).toHaveLength(1);
});

test('a control that changes nothing has no event', async () => {
  const simulation = await waitingForApproval();
  for (const name of ['resume', 'pause', 'pause']) await simulation.control(name);
  const events = await simulation.store.audit.list({ actor: 'tester', limit: 2 });
  expect(events.map(({ action }) => action)).toEqual(['RevisionOpened', 'Paused']);
});
