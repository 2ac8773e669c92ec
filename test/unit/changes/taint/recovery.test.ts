import { expect, test } from 'vitest';
import { minutes } from '../../../support/simulation/fleet/files.ts';
import { fleetOf } from '../../../support/simulation/fleet/scripted.ts';

test('a retry of a taint policy is not excused the harm of its first attempt', async () => {
  const { simulation, operator } = await fleetOf(['c0'], {
    taintEffect: 'NoSchedule',
    travel: { 'taint/edge': { onFailure: 'Halt' } },
  });
  await operator.edit('taint/edge', 'broken');
  await simulation.run(minutes(15));
  await operator.control('retry', { change: 'taint/edge' });
  await simulation.run(minutes(30));
  expect(simulation.trace.filter((line) => line.includes('NoSchedule') && !line.includes('PreferNoSchedule'))).toEqual(
    [],
  );
  expect(simulation.referee.of('taint/edge').delivery('c0').status).toMatchObject({
    wanted: { attempt: 1 },
    reason: 'SystemDaemonSetUnhealthy',
  });
});
