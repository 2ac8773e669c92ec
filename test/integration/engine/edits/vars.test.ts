import { describe, expect, test } from 'vitest';
import { resource } from '../../../support/cli/workspace.ts';
import { deliveredFleet, statesOf, valuesOf, versionsOf } from '../../../support/simulation/input-edits.ts';

const fleet = (vars) => resource('Fleet', 'default', { vars });
const delivered = () => deliveredFleet({ widget: { variable: 'role' }, resources: [fleet({ role: 'r1' })] });

describe('an edited variable', () => {
  test("of a Fleet goes stage by stage, and a cluster's own wins", async () => {
    const simulation = await delivered();
    await simulation.apply(simulation.cluster('int-1', { vars: { role: 'own' } }));
    await simulation.run('2m');
    expect(valuesOf(simulation, 'role')).toBe('r1 own r1');
    await simulation.run('2h');

    await simulation.apply(fleet({ role: 'r2' }));
    await simulation.run('30m');
    expect(valuesOf(simulation, 'role')).toBe('r2 own r1');
    expect(await simulation.rollout()).toMatchObject({ summary: 'edit of variable role' });
    await simulation.run('35m');
    expect(valuesOf(simulation, 'role')).toBe('r2 own r2');
  });

  test('that fails is taken back, stays out of later stages across a restart, and is superseded by its fix', async () => {
    const simulation = await delivered();
    await simulation.apply(fleet({ role: 'broken' }));
    await simulation.run('1h');
    await simulation.down('10m');
    await simulation.run('3h');
    expect([valuesOf(simulation, 'role'), (await simulation.rollout()).state]).toEqual(['r1 r1 r1', 'Halted']);
    await simulation.apply(fleet({ role: 'r2' }));
    await simulation.run('3h');
    expect(valuesOf(simulation, 'role')).toBe('r2 r2 r2');
  });

  test('that is removed leaves stage by stage too', async () => {
    const simulation = await delivered();
    await simulation.apply(fleet(undefined));
    await simulation.run('30m');
    expect(simulation.configs('role')).toEqual({ 'dev-1': '', 'int-1': 'r1', 'ope-1': 'r1' });
  });

  test('together with the change belongs to its revision, and is rolled back with it', async () => {
    const simulation = await delivered();
    await simulation.edit({ version: 'v2' }, fleet({ role: 'r2' }));
    await simulation.run('30m');
    expect([versionsOf(simulation), valuesOf(simulation, 'role')]).toEqual(['v2 v1 v1', 'r2 r1 r1']);
    await simulation.control('rollback');
    await simulation.run('30m');
    expect([versionsOf(simulation), valuesOf(simulation, 'role')]).toEqual(['v1 v1 v1', 'r1 r1 r1']);
  });

  test('keeps its value once its rollout has been deleted as old', async () => {
    const simulation = await delivered();
    await simulation.apply(fleet({ role: 'r2' }));
    await simulation.run('3h');
    for (let size = 0; size < 12; size++) {
      await simulation.apply(simulation.cluster('ope-1', { labels: { size: `s${size}` } }));
      await simulation.run('5m');
    }
    expect(simulation.referee.all('Rollout').map(({ spec }) => spec.revision)).not.toContain(2);
    await simulation.apply(fleet({ role: 'r3' }));
    await simulation.run('30m');
    expect(valuesOf(simulation, 'role')).toBe('r3 r2 r2');
  });

  test('that nothing reads makes no rollout', async () => {
    const simulation = await delivered();
    await simulation.apply(fleet({ role: 'r1', owner: { team: 'payments' } }));
    await simulation.run('5m');
    expect(await statesOf(simulation)).toEqual(['1 Done']);
  });
});
