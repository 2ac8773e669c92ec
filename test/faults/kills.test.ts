import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deliveryType } from '../../src/model/resources/delivery.ts';
import { allKindsWorkspace, kinds, startFleet } from '../support/faults/all-kinds.ts';
import { expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { passOn } from '../support/faults/proxy.ts';
import { withStore } from '../support/sandbox/accounts.ts';

const seed = Number(process.env.SLUICE_SEED ?? 1);

/** How many kills fall on each kind, among how many of its writes. An undisturbed run makes a few more than that. */
const shares = { addon: [7, 15], upgrade: [15, 38], mesh: [16, 44], taint: [12, 34] };

/** helm starts over after each kill. If its repeated writes counted, few kills would be left for the later steps. */
const identityOf = ({ context, method, url, headers }) =>
  /^helm/i.test(headers['user-agent']) ? `${context} ${method} ${url.replace(/(\.v\d+|\?.*)$/, '')}` : Symbol();

/** For each kind, in order: how many of its writes go through before a kill, and where in the next write that falls. */
function drawKills() {
  const moment = fc.oneof(fc.constant('unsent'), fc.constant('unanswered'), fc.integer({ min: 0, max: 250 }));
  const ofKind = ([kills, writes]) =>
    fc.uniqueArray(fc.record({ after: fc.nat(writes - 1), moment }), {
      minLength: kills,
      maxLength: kills,
      selector: ({ after }) => after,
    });
  const all = fc.record(Object.fromEntries(Object.entries(shares).map(([kind, share]) => [kind, ofKind(share)])));
  const [drawn] = fc.sample(fc.noBias(all), { seed, numRuns: 1 });
  for (const kills of Object.values(drawn)) kills.sort((a, b) => a.after - b.after);
  return drawn;
}

test(`50 times kill -9, from seed ${seed}: nothing is lost, done twice or left behind`, async () => {
  const fleet = await startFleet({ clusters: 2, version: '1.33.4' });
  const space = await allKindsWorkspace(fleet);
  await space.expecting(0, 'apply -f fleet');
  const toCome = drawKills();
  const sent = Object.fromEntries(kinds.map((kind) => [kind, new Set()]));
  let running;
  let blow;
  space.onWrite(async (write) => {
    const { kind, send } = write;
    const isDue = toCome[kind][0]?.after <= sent[kind].size;
    // A process dies once, so this write waits for the next.
    if (isDue && blow) return;
    const { moment } = isDue ? toCome[kind].shift() : {};
    if (moment !== 'unsent') sent[kind].add(identityOf(write));
    if (!isDue) return passOn(write);
    blow = `${kind} ${moment} ${write.method} ${write.url}`;
    const doomed = running;
    try {
      if (moment === 'unanswered') (await send()).destroy();
      else if (moment !== 'unsent') await Promise.all([passOn(write), sleep(moment)]);
    } finally {
      doomed.kill('SIGKILL');
    }
  });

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
