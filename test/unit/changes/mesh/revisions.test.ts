import { expect, test } from 'vitest';
import { fleetOf } from '../../../support/simulation/fleet/by-hand.ts';
import { minutes } from '../../../support/simulation/fleet/files.ts';

test('a control that names a revision reaches the fleets that are at it, and no other', async () => {
  const clusters = ['east', 'west'].map((region) => ({ name: region, stage: 'all', region }));
  const { world, operator } = await fleetOf([], { clusters, travel: { 'mesh/istio': { onNewRevision: 'Queue' } } });
  await operator.edit('mesh/istio');
  await world.run(minutes(2));
  await operator.control('pause', { change: 'mesh/istio', scope: 'east' });
  await world.run(minutes(60));
  await operator.edit('mesh/istio');
  await world.run(0);
  const rollout = (scope, revision) => world.referee.of('mesh/istio').rollout(scope, revision);
  expect(rollout('east', 2).status.message).toContain('sluice cancel mesh/istio --revision 1');
  await operator.control('cancel', { change: 'mesh/istio', revision: 1 });
  expect([rollout('east', 1).spec.cancelled, rollout('west', 2).spec.cancelled]).toEqual([true, undefined]);
});
