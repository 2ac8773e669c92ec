import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plan } from '../../../src/operations/plan/plan.ts';
import { why } from '../../../src/operations/status/why.ts';
import { resource } from '../../support/cli/workspace.ts';
import { bundleOf } from '../../support/inputs/bundles.ts';
import { Simulation, sequenceOf } from '../../support/simulation/simulation.ts';
import { minutes, startUpMs } from '../../support/simulation/widget.ts';

const policies = [
  resource('MaintenancePolicy', 'paris', {
    timeZone: 'Europe/Paris',
    windows: [{ recurrence: 'FREQ=DAILY' }],
    exclusions: [{ name: 'sale', from: '2027-03-30', until: '2027-03-31' }],
    holidays: ['2027-03-29'],
  }),
  resource('MaintenancePolicy', 'weekends', {
    timeZone: 'America/Santiago',
    windows: [{ start: '22:00', duration: '6h', recurrence: 'FREQ=WEEKLY;BYDAY=SA,SU' }],
  }),
];

/** Paris changes to summer time two days after this. */
const start = '2027-03-26T09:30:00Z';

const stage = fc.record({
  soak: fc.constantFrom('0s', '90m', '1d', '2bd'),
  maxConcurrency: fc.constantFrom(1, 2, '40%', '100%'),
  approval: fc.boolean(),
  allowEmpty: fc.constant(true),
});

const generatedFleet = fc.record({
  stages: fc.record({ dev: stage, int: stage, ope: stage }),
  clusters: fc.array(
    fc.record({
      labels: fc.record({ stage: fc.constantFrom('dev', 'int', 'ope'), region: fc.constantFrom('east', 'west') }),
      maintenancePolicy: fc.constantFrom(undefined, 'paris', 'paris', 'weekends'),
    }),
    { minLength: 1, maxLength: 9 },
  ),
  /** Otherwise the clusters are new, and are given it outside their windows. */
  isUpgrade: fc.boolean(),
});

const timesOf = ({ rollouts }) =>
  rollouts.flatMap(({ stages }) =>
    stages.map(({ name, start, end, clusters }) => ({
      name,
      start,
      end,
      clusters: clusters.map(({ name, start, end }) => ({ name, start, end })),
    })),
  );

async function approveAll(simulation, stages) {
  for (const [stage, { approval }] of Object.entries(stages))
    if (approval) await simulation.control('approve', { stage });
}

test('a plan gives the very times that the controller then keeps, and so does status on the way', async () => {
  const property = fc.asyncProperty(generatedFleet, async ({ stages, clusters, isUpgrade }) => {
    const simulation = new Simulation({ start, parallel: 64 });
    try {
      await simulation.referee.start();
      const members = clusters.map((fields, index) => simulation.cluster(`c${index}`, fields));
      // A wide gap only spares the test a heartbeat every hundred seconds.
      const sequence = sequenceOf(stages, { maxObservationGap: '1d' });
      await simulation.apply(...policies, ...members, sequence);
      if (isUpgrade) {
        await simulation.edit({ version: 'v1', sequence: undefined });
        await simulation.run('1h');
      }
      const widget = resource('Widget', 'w', { clusterSelector: {}, sequence: 'standard', version: 'v2' });
      const bundle = await bundleOf(simulation.runtime, [widget]);
      const planned = timesOf(await plan(simulation.runtime, { bundle, assumeMs: startUpMs }));

      await simulation.apply(widget);
      await approveAll(simulation, stages);
      await simulation.run('26h');
      const midway = timesOf(await simulation.status());
      await simulation.run('40d');
      const actual = await simulation.status();
      expect(actual.rollouts[0].state).toBe('Done');
      expect(planned).toEqual(timesOf(actual));
      // Without any history, status would take the default duration.
      if (isUpgrade) expect(midway).toEqual(timesOf(actual));
    } finally {
      await simulation.close();
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 40, endOnFailure: true });
});

test('why names the window that follows the soak and the approval', async () => {
  const clusters = ['int-1', ['ope-1', { maintenancePolicy: 'paris' }]];
  const simulation = await Simulation.of({
    start,
    resources: policies,
    clusters,
    stages: { int: { soak: '1d' }, ope: { approval: true } },
    widget: { version: 'v1', sequence: undefined },
  });
  await simulation.run('1h');
  await simulation.edit({ version: 'v2', sequence: 'standard' });
  await simulation.run(minutes(5));
  expect((await why(simulation.runtime, 'ope-1')).changes[0].waits).toMatchObject([
    { reason: 'EarlierStage', until: '2027-03-27T10:31:00.000Z' },
    { reason: 'AwaitingApproval' },
    // 02:00 does not exist that night, so the window opens at 03:00.
    { reason: 'OutsideWindow', until: '2027-03-28T01:00:00.000Z' },
  ]);
});

test('a halted rollout has no times ahead', async () => {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: {}, ope: {} },
    widget: { version: 'broken' },
  });
  await simulation.run('1h');
  const { stage, cluster } = await simulation.rollout();
  expect([stage.dev.end, stage.ope.start, cluster['ope-1'].start]).toEqual([undefined, undefined, undefined]);
});

test('a plan says that a new cluster first gets the passed revision, and that a rolled-back one stays so', async () => {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: { soak: '1h' }, ope: {} },
    widget: { version: 'v1' },
  });
  await simulation.run('2h');
  const findingsFor = async (...items) => {
    return (await plan(simulation.runtime, { bundle: await bundleOf(simulation.runtime, items) })).findings;
  };
  const edited = resource('Widget', 'w', { ...simulation.widget, version: 'v2' });
  expect(await findingsFor(edited, simulation.cluster('ope-2'))).toContainEqual(
    expect.objectContaining({
      code: 'CatchesUp',
      cluster: 'ope-2',
      message: expect.stringContaining('revision 1 (v1)'),
    }),
  );
  await simulation.apply(edited);
  await simulation.run('2h');
  await simulation.control('rollback');
  await simulation.run('1h');
  expect(await findingsFor(edited)).toContainEqual(expect.objectContaining({ code: 'RolloutStopped' }));
});
