import { expect, test } from 'vitest';
import { fleetOf } from '../../../support/simulation/fleet/by-hand.ts';
import { minutes } from '../../../support/simulation/fleet/files.ts';

test('a retry of a taint policy is not excused the harm of its first attempt', async () => {
  const { world, operator } = await fleetOf(['c0'], {
    taintEffect: 'NoSchedule',
    travel: { 'taint/edge': { onFailure: 'Halt' } },
  });
  await operator.edit('taint/edge', 'broken');
  await world.run(minutes(15));
  await operator.control('retry', { change: 'taint/edge' });
  await world.run(minutes(30));
  expect(world.trace.filter((line) => line.includes('NoSchedule') && !line.includes('PreferNoSchedule'))).toEqual([]);
  expect(world.referee.of('taint/edge').delivery('c0').status).toMatchObject({
    wanted: { attempt: 1 },
    reason: 'SystemDaemonSetUnhealthy',
  });
});
