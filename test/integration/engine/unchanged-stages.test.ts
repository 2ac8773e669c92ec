import { describe, expect, test } from 'vitest';
import { deliveredFleet, inputs, onlyOpe, stages, valuesOf, versionsOf } from '../../support/simulation/input-edits.ts';
import { secret } from '../../support/simulation/simulation.ts';

const forProduction = { secrets: [...inputs.secrets, { name: 'extra', selector: onlyOpe }] };
const editProduction = (simulation, ...others) => simulation.edit(forProduction, secret('extra', 'x'), ...others);
const progressOf = async (simulation) =>
  (await simulation.rollout()).stages.map(({ state, reason }) => (reason === 'NotAffected' ? reason : state)).join(' ');

describe('a revision that changes only production', () => {
  test('does not soak before it, even across a restart, and soaks there', async () => {
    const simulation = await deliveredFleet({ stages: { ...stages, ope: { soak: '1h' } } });
    await simulation.run('1h');
    await simulation.down('1h');
    await editProduction(simulation);
    await simulation.run('5m');
    expect(await progressOf(simulation)).toBe('NotAffected NotAffected Soaking');
    expect(simulation.configs('extra')['ope-1']).toBe('x');
  });

  test('still waits for an approval, for health and for gates', async () => {
    const gates = [{ name: 'up', http: { url: 'https://example.com/' } }];
    const simulation = await deliveredFleet({
      stages: { dev: { soak: '1h', gates }, int: { soak: '1h' }, ope: { approval: true } },
    });
    simulation.clusters.get('dev-1').gate = 'Inconclusive';
    simulation.clusters.get('int-1').change({ sick: true });
    await editProduction(simulation);
    await simulation.run('30s');
    expect((await simulation.rollout()).stage.dev.reason).toBe('GatesHolding');
    simulation.clusters.get('dev-1').gate = 'Passed';
    await simulation.run('2m');
    expect(await progressOf(simulation)).toMatch(/^NotAffected (Progressing|Halted) Pending$/);
    simulation.clusters.get('int-1').change({ sick: false });
    await simulation.control('retry');
    await simulation.run('5m');
    expect(await progressOf(simulation)).toBe('NotAffected NotAffected AwaitingApproval');
  });

  test('soaks in each stage that has not passed the revision which it supersedes', async () => {
    const simulation = await deliveredFleet();
    await simulation.edit({ version: 'v2' });
    await simulation.run('90m');
    await editProduction(simulation);
    await simulation.run('55m');
    expect([await progressOf(simulation), versionsOf(simulation)]).toEqual(['NotAffected Soaking Pending', 'v2 v2 v1']);
  });

  test('soaks if it includes an edit that the stage has not passed, and not if it has', async () => {
    const simulation = await deliveredFleet();
    await simulation.apply(secret('shared', 'a2'));
    await simulation.run('90m');
    await editProduction(simulation);
    await simulation.run('55m');
    expect([await progressOf(simulation), valuesOf(simulation, 'shared')]).toEqual([
      'NotAffected Soaking Pending',
      'a2 a2 a1',
    ]);
  });

  test('soaks if a Secret of the stage is edited with it', async () => {
    const simulation = await deliveredFleet();
    await editProduction(simulation, secret('shared', 'a2'));
    await simulation.run('55m');
    expect(await progressOf(simulation)).toBe('Soaking Pending Pending');
  });

  test('soaks if a cluster was skipped, since that one may differ', async () => {
    const simulation = await deliveredFleet({ clusters: ['dev-1', 'dev-2', 'int-1', 'ope-1'] });
    simulation.clusters.get('dev-2').change({ reachable: false });
    await editProduction(simulation);
    await simulation.run('2m');
    await simulation.control('skip', { cluster: 'dev-2' });
    await simulation.run('30m');
    expect(await progressOf(simulation)).toBe('Soaking Pending Pending');
  });
});

test('putting back what a stage has passed needs no soak, and delivering what was rolled back does', async () => {
  const simulation = await deliveredFleet();
  await simulation.edit({ version: 'v2' });
  await simulation.run('30m');
  await simulation.edit({ version: 'v1' });
  await simulation.run('5m');
  expect([(await simulation.rollout()).state, versionsOf(simulation)]).toEqual(['Done', 'v1 v1 v1']);

  await simulation.edit({ version: 'v2' });
  await simulation.run('3h');
  await simulation.control('rollback');
  await simulation.run('10m');
  await editProduction(simulation);
  await simulation.run('55m');
  expect([await progressOf(simulation), versionsOf(simulation)]).toEqual(['Soaking Pending Pending', 'v2 v1 v1']);
});
