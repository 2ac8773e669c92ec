import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { InvalidInput, Refused } from '../../../src/model/reporting/errors.ts';
import { resource } from '../../support/cli/workspace.ts';
import { Simulation } from '../../support/simulation/simulation.ts';

/** Applies six changes, whose driver resolves each only when the test says so. */
async function applyingSix() {
  const fleet = await Simulation.of({ clusters: ['all-1'], stages: { all: {} } });
  const driver = await fleet.kind.loadDriver();
  const calls = new Map();
  const resolve = (spec) =>
    new Promise((end, fail) => calls.set(spec.version, { end: () => end(driver.resolve(spec)), fail }));
  fleet.kind.loadDriver = async () => ({ ...driver, resolve });
  const widgets = [...'abcdef'].map((name) => resource('Widget', name, { clusterSelector: {}, version: name }));
  const outcome = fleet.apply(...widgets).catch((error) => error);
  await vi.waitFor(() => expect([...calls.keys()]).toEqual([...'abcd']));
  return { fleet, calls, outcome };
}

test('apply resolves four changes at once, and names their problems in the order of the files', async () => {
  const { fleet, calls, outcome } = await applyingSix();
  for (const name of 'dcbaef') {
    await vi.waitFor(() => expect(calls.has(name)).toBe(true));
    if ('bd'.includes(name)) calls.get(name).fail(new InvalidInput(`${name} is wrong`));
    else calls.get(name).end();
  }
  expect((await outcome).problems.map(({ message }) => message)).toEqual(['b is wrong', 'd is wrong']);
  expect(await fleet.store.list(fleet.kind.type)).toEqual([]);
});

test('a refusal ends apply only once the changes under way have ended, and no other is begun', async () => {
  const { calls, outcome } = await applyingSix();
  calls.get('a').fail(new Refused('cannot run helm'));
  expect(await Promise.race([outcome, nextTurn('still waiting')])).toBe('still waiting');
  for (const { end } of calls.values()) end();
  expect((await outcome).message).toBe('cannot run helm');
  expect([...calls.keys()]).toEqual([...'abcd']);
});
