import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFailed, test } from 'vitest';
import { startReplica } from '../support/cli/replica.ts';
import { allKindsWorkspace, kinds, midway, startFleet } from '../support/faults/all-kinds.ts';
import { expectAtRest, expectFinishedOnce, expectNothingLeft } from '../support/faults/end-state.ts';
import { goesAway, hangs, refusesCredentials } from '../support/faults/outages.ts';
import { passOn } from '../support/faults/proxy.ts';

/** Every time limit is this short, and every outage outlasts it. */
const limitSeconds = 30;
const limit = `${limitSeconds}s`;
const specs = {
  all: { timeout: limit, onFailure: 'RollBackCluster' },
  taint: { drainTimeout: limit },
  blueGreen: { drainTimeout: limit, provisionTimeout: limit },
};
const patiently = { interval: 1000, timeout: 240_000 };
const bystander = 'ope-2';

test('one API server goes away, one hangs and one refuses the credentials, each in the middle of each kind of change', async () => {
  const fleet = await startFleet({ clusters: 4, version: '1.34.3' });
  const space = await allKindsWorkspace(fleet, { specs });
  const faults = {
    'dev-1': goesAway(space.faultProxies['dev-1']),
    'int-1': hangs(space.faultProxies['int-1']),
    'ope-1': await refusesCredentials(fleet, space, 'ope-1'),
  };
  const victims = Object.keys(faults);
  const toCome = Object.fromEntries(victims.map((name) => [name, new Set(kinds)]));
  const outages = {};
  space.onWrite((write) => {
    const { context, kind, url } = write;
    if (!toCome[context]?.has(kind) || !midway[kind].test(url)) return passOn(write);
    // Another change has just lost the cluster, so this write is lost with it, and comes again.
    if (outages[context]) return write.drop();
    toCome[context].delete(kind);
    outages[context] = { kind, begun: faults[context].begin(write).then(() => Date.now()) };
    return outages[context].begun;
  });
  const untilDone = (name) =>
    expect
      .poll(async () => Object.values(await space.stored(name)).map((status) => status?.state), patiently)
      .toEqual(kinds.map(() => 'Done'));
  await space.expecting(0, 'apply -f fleet');
  await space.expecting(0, `cluster pause ${bystander}`);
  const replica = await startReplica(space);
  onTestFailed(() => console.log(JSON.stringify(replica.log(), null, 0).replaceAll('},{', '},\n{')));

  // The bystander does all of its work while the other three are out.
  await expect.poll(() => Object.keys(outages).sort(), patiently).toEqual(victims);
  await space.expecting(0, `cluster resume ${bystander}`);
  await untilDone(bystander);

  async function outlive(name) {
    await expect.poll(() => outages[name], patiently).toBeDefined();
    const { kind, begun } = outages[name];
    const since = await begun;
    const unreachable = { state: 'Unreachable', message: expect.stringMatching(faults[name].cause) };
    await expect.poll(async () => (await space.stored(name))[kind], patiently).toMatchObject(unreachable);
    // This is the length of the fault, and waits for nothing.
    await sleep(Math.max(0, since + (limitSeconds + 2) * 1000 - Date.now()));
    const { rollouts } = await space.json('status');
    const entriesOf = ({ stages }) => stages.flatMap(({ clusters }) => clusters).filter((each) => each.name === name);
    const rollout = rollouts.find((each) => each.change.startsWith(kind) && entriesOf(each).length > 0);
    expect([rollout.state, entriesOf(rollout)], `${kind} on ${name}`).toEqual([
      'Progressing',
      expect.arrayContaining([expect.objectContaining(unreachable)]),
    ]);
    outages[name] = undefined;
    await faults[name].end();
  }
  await Promise.all(
    victims.map(async (name) => {
      for (const _ of kinds) await outlive(name);
      await untilDone(name);
    }),
  );

  await replica.end('SIGTERM');
  await space.expecting(0, 'run');
  // The sandbox's audit logs have only what its administrator writes.
  const writesTo = { 'ope-1': space.faultProxies['ope-1'].calls };
  for (const name of fleet.names) await expectFinishedOnce(fleet, name, writesTo[name]);
  await expectAtRest(space);
  await expectNothingLeft(space);
  expect(faults['ope-1'].issued.filter((token) => JSON.stringify(replica.log()).includes(token))).toEqual([]);
});
