// A forecast is compared with what the simulated rollout then takes.
import { expect, test } from 'vitest';
import { status } from '../../../src/operations/status/status.ts';
import { changeFile, hours, minutes } from '../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../support/simulation/fleet/scripted.ts';

const blueGreen = (soak) => ({
  nodePools: [{ strategy: 'BlueGreen', blueGreen: { drainBatchSize: 1, batchSoak: soak, finalSoak: soak } }],
});

test.for([
  { id: 'taint/edge', effect: 'NoSchedule', versions: ['v1', 'v2'], specOf: (stepSoak) => ({ stepSoak }) },
  { id: 'taint/edge', effect: 'NoExecute', versions: ['v1'], specOf: (stepSoak) => ({ stepSoak }) },
  { id: 'upgrade/k8s', versions: ['1.34.2', '1.34.4'], specOf: blueGreen },
  { id: 'mesh/istio', versions: ['1.1.0'], phase: 'migrate', specOf: (soak) => ({ waves: { sizes: [1], soak } }) },
])(
  'the forecast of $id (%#) includes the soaks within its work, once',
  async ({ id, effect, versions, phase = 'deliver', specOf }) => {
    const clusters = [
      { name: 'c0', stage: 'first', region: 'east' },
      { name: 'c1', stage: 'all', region: 'east' },
    ];
    const stages = { first: { soak: '0s' }, all: { soak: '0s' } };
    const { simulation, operator } = await fleetOf([], { clusters, stages, taintEffect: effect });
    const lengthOf = ({ start, end }) => Date.parse(end) - Date.parse(start);
    const forecastOfLast = async () => {
      const all = (await status(simulation.runtime)).rollouts.flatMap((each) => each.stages);
      return all.flatMap((stage) => (stage.pass === phase ? stage.clusters : [])).findLast(({ name }) => name === 'c1');
    };
    // The second revision is forecast from the first, whose soaks were twice as long.
    for (const [index, version] of versions.entries()) {
      const file = changeFile(id, version, simulation.fleet);
      await operator.apply(version, [{ ...file, spec: { ...file.spec, ...specOf(index === 0 ? '40m' : '20m') } }]);
      await simulation.run(minutes(2));
      const forecast = await forecastOfLast();
      const last = () => simulation.referee.of(id).delivery('c1').status;
      const hasEnded = ({ wanted, work }) =>
        wanted?.revision === index + 1 && work.progress === 'Finished' && lengthOf(work) > minutes(10);
      while (!hasEnded(last()) && simulation.clock.now() < Date.parse(forecast.end) + hours(1))
        await simulation.run(minutes(10));
      expect([forecast.forecast, hasEnded(last())]).toEqual([true, true]);
      // Without history, an upgrade's work is assumed to take half an hour.
      const toleranceMs = minutes(id === 'upgrade/k8s' && index === 0 ? 25 : 3);
      expect(Math.abs(lengthOf(last().work) - lengthOf(forecast))).toBeLessThan(toleranceMs);
    }
  },
);
