import { describe, expect, test } from 'vitest';
import { why } from '../../../../src/operations/status/why.ts';
import { resource } from '../../../support/cli/workspace.ts';
import {
  deliveredFleet,
  inputs,
  onlyOpe,
  statesOf,
  valuesOf,
  versionsOf,
  withApproval,
} from '../../../support/simulation/input-edits.ts';
import { secret } from '../../../support/simulation/simulation.ts';

describe('an edited Secret', () => {
  test('goes stage by stage, with each soak and approval', async () => {
    const simulation = await deliveredFleet(withApproval);
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('59m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a1 a1');
    await simulation.run('5h');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a1');
    expect((await why(simulation.runtime, 'ope-1')).changes[0].waits).toMatchObject([
      { reason: 'AwaitingApproval', message: expect.stringContaining('--revision 2') },
    ]);
    await simulation.control('approve');
    await simulation.run('5m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a2');
    expect(await statesOf(simulation)).toEqual(['2 Done', '1 Done']);
  });

  test.each(['broken', 'late'])('that is %s halts in the first stage, which goes back', async (value) => {
    const simulation = await deliveredFleet();
    await simulation.apply(secret('shared', value));
    await simulation.run('5h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    expect(simulation.clusters.get('int-1').writes).toHaveLength(2);
    expect(await statesOf(simulation)).toEqual(['2 Halted', '1 Done']);
    expect(simulation.controller.outlook()).toBe('failed');

    await simulation.apply(secret('shared', 'a3'));
    await simulation.run('3h');
    expect(valuesOf(simulation, 'shared')).toBe('a3 a3 a3');
    expect(simulation.controller.outlook()).toBe('done');
  });

  test('is held by a gate, and taken back when that fails', async () => {
    const gates = [{ name: 'probe', http: { url: 'http://127.0.0.1' }, failureLimit: 0 }];
    const simulation = await deliveredFleet({ widget: { gates } });
    simulation.clusters.get('dev-1').gate = 'Failed';
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('5h');
    expect(valuesOf(simulation, 'shared')).toBe('a1 a1 a1');
    expect((await simulation.rollout()).cluster['dev-1']).toMatchObject({ state: 'RolledBack', reason: 'GateFailed' });
  });

  test('that is reverted after a halt needs neither a write nor an approval', async () => {
    const simulation = await deliveredFleet(withApproval);
    await simulation.apply(secret('shared', 'broken'));
    await simulation.run('1h');
    const writes = () => [...simulation.clusters.values()].flatMap((each) => each.writes).length;
    const before = writes();
    await simulation.apply(secret('shared', 'a1'));
    await simulation.run('5s');
    expect([writes(), simulation.controller.outlook()]).toEqual([before, 'done']);
  });

  test('makes no rollout if only a key that nobody reads has changed', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply({ ...secret('shared'), stringData: { value: 'a1', other: 'new' } });
    await simulation.run('1h');
    expect(await statesOf(simulation)).toEqual(['1 Done']);
  });

  test('of one stage waits for no other, not even while a shared edit soaks there', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('5m');
    await simulation.apply(secret('own', 'b2'));
    await simulation.run('2m');
    expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a1', own: 'b2' });
    await simulation.run('3h');
    expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a2', own: 'b2' });
  });

  test('is found when it was stored behind the back of `apply`, together with what follows within moments', async () => {
    const simulation = await deliveredFleet();
    for (const [name, value] of Object.entries({ own: 'b2', shared: 'a2' })) {
      simulation.secrets[name] = value;
      await simulation.store.secrets.put({ name, data: { value } });
      await simulation.run('1s');
      expect(simulation.controller.outlook()).toBe('moving');
    }
    await simulation.run('5m');
    expect(await simulation.rollout()).toMatchObject({ revision: 2, summary: 'edit of Secrets own, shared' });
    expect(simulation.clusters.get('ope-1').config).toMatchObject({ shared: 'a1', own: 'b1' });
  });

  test('goes everywhere at once with onSecretChange: Immediate, and stays when that is removed', async () => {
    const simulation = await deliveredFleet({ widget: { onSecretChange: 'Immediate' } });
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('2m');
    expect(valuesOf(simulation, 'shared')).toBe('a2 a2 a2');
    await simulation.edit({ onSecretChange: undefined });
    await simulation.apply(secret('shared', 'a3'));
    await simulation.run('5m');
    expect(valuesOf(simulation, 'shared')).toBe('a3 a2 a2');
  });

  test('reaches a cluster that joins as far as its stage has passed it', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('70m');
    await simulation.apply(simulation.cluster('dev-2'), simulation.cluster('ope-2'));
    await simulation.run('5m');
    const firstValue = (name) => simulation.clusters.get(name).writes.find(({ config }) => config).config.shared;
    expect(['dev-2', 'ope-2'].map(firstValue)).toEqual(['a2', 'a1']);
  });

  test('that comes with a revision goes with it, and comes back with it', async () => {
    const simulation = await deliveredFleet();
    await simulation.edit({ version: 'v2' }, secret('shared', 'a2'));
    await simulation.run('3h');
    expect(await statesOf(simulation)).toEqual(['2 Done']);
    await simulation.control('rollback');
    await simulation.run('1h');
    expect([versionsOf(simulation), valuesOf(simulation, 'shared')]).toEqual(['v1 v1 v1', 'a1 a1 a1']);
  });

  test('waits for the same edit of a change that it comes after', async () => {
    const simulation = await deliveredFleet({ widget: { clusterSelector: onlyOpe } });
    const earlier = {
      clusterSelector: { matchLabels: { stage: 'dev' } },
      sequence: 'standard',
      version: 'v1',
      ...inputs,
    };
    await simulation.edit({ after: ['earlier'] }, resource('Widget', 'earlier', earlier));
    await simulation.run('2h');
    await simulation.apply(secret('shared', 'broken'));
    await simulation.run('2h');
    expect(simulation.clusters.get('ope-1').writes).toHaveLength(2);
  });
});
