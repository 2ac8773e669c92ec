import { expect, test } from 'vitest';
import { deliveryType } from '../../src/model/resources/delivery.ts';
import { allKindsWorkspace, startFleet } from '../support/faults/all-kinds.ts';
import { expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { killing, seed } from '../support/faults/kills.ts';
import { withStore } from '../support/sandbox/accounts.ts';

test(`50 times kill -9, from seed ${seed}: nothing is lost, done twice or left behind`, async () => {
  const fleet = await startFleet({ clusters: 2, version: '1.33.4' });
  const space = await allKindsWorkspace(fleet);
  await space.expecting(0, 'apply -f fleet');
  let running;
  let blow;
  space.onWrite(
    killing((_, description) => {
      // A process dies once, so this write waits for the next.
      if (blow) return undefined;
      const doomed = running;
      blow = description;
      return () => doomed.kill('SIGKILL');
    }),
  );

  const blows = [];
  for (;;) {
    running = space.sluice('run --timeout 5m');
    const { signal, exitCode, all } = await running;
    if (!blow) {
      expect(exitCode, `${blows.join('\n')}\n${all}`).toBe(0);
      break;
    }
    const deliveries = await withStore(space, (store) => store.list(deliveryType));
    const atWork = deliveries.filter(({ status }) => status?.work?.progress === 'Underway');
    expect([signal, atWork.length > 0], `killed in the middle of work: ${blow}\n${all}`).toEqual(['SIGKILL', true]);
    blows.push(blow);
    blow = undefined;
  }

  console.log(blows.join('\n'));
  expect(blows).toHaveLength(50);
  let cutShort = 0;
  for (const name of fleet.names) {
    cutShort += await expectFinishedOnce(fleet, name);
    expect((await (await fleet.clientOf(name)).call('GET', '/version')).gitVersion).toBe('v1.34.3');
  }
  expect(cutShort, 'helm was killed with a release pending').toBeGreaterThan(0);
  await expectAtRest(space);
  await expectNothingLeft(space);
});
