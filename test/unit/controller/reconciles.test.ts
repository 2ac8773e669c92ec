import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { deliveryType } from '../../../src/model/resources/delivery.ts';
import { simulateMesh } from '../../support/simulation/mesh.ts';
import { Simulation } from '../../support/simulation/simulation.ts';

test("a precheck's verdict is stored only for the revision that was checked", async () => {
  const fleet = await simulateMesh({ fleets: { retail: { clusters: { a: {} } } } });
  const driver = await fleet.kind.loadDriver();
  fleet.kind.loadDriver = async () => driver;
  const { observe } = driver;
  const checked = new Set();
  const storedUnchecked = [];
  driver.observe = async (request, ...rest) => {
    const [{ status }] = await fleet.store.list(deliveryType);
    if (status?.vetting && !checked.has(status.vetting.revision)) storedUnchecked.push(status.vetting.revision);
    if (checked.add(request.target.revision).size === 1) await fleet.edit({ to: { revision: 'newer' } });
    return observe(request, ...rest);
  };
  await fleet.run();
  expect([[...checked], storedUnchecked]).toEqual([[1, 2], []]);
});

test('the content of a revision leaves memory once no cluster has it, and with its change', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const fleet = await Simulation.of({ clusters: ['all-1'], stages: { all: {} } });
  const contents = [];
  fleet.hooks.observing = ({ content }) => content && contents.push(new WeakRef(content));
  const inMemory = async () => {
    await nextTurn();
    collectGarbage();
    return [...new Set(contents.flatMap((each) => each.deref()?.version ?? []))];
  };
  for (const version of ['1', '2', '3']) {
    await fleet.edit({ version });
    await fleet.run('10m');
  }
  expect(await inMemory()).toEqual(['3']);
  await fleet.delete('Widget', 'w');
  await fleet.run('10m');
  expect(await inMemory()).toEqual([]);
});
