import { describe, expect, test } from 'vitest';
import { resource } from '../../../support/cli/workspace.ts';
import { deliveredFleet, statesOf } from '../../../support/simulation/input-edits.ts';
import { secret } from '../../../support/simulation/simulation.ts';

const names = ['dev-1', 'int-1', 'ope-1'];
const byCluster = { name: 'dns-${{ cluster.name }}' };
const tokensAt = (value) => names.map((name) => secret(`dns-${name}`, `${name}:${value}`));
const delivered = (source, resources) => deliveredFleet({ widget: { label: undefined, secrets: [source] }, resources });
const tokensOf = ({ clusters }) => [...clusters.values()].map(({ config = {} }) => Object.values(config)[0] ?? '-');

describe('Secrets that are named by a placeholder', () => {
  test('go stage by stage when all are rotated, and one alone goes at once', async () => {
    const simulation = await delivered(byCluster, tokensAt('a'));
    await simulation.apply(...tokensAt('b'));
    await simulation.run('30m');
    expect(tokensOf(simulation)).toEqual(['dev-1:b', 'int-1:a', 'ope-1:a']);
    await simulation.run('3h');
    await simulation.apply(secret('dns-ope-1', 'ope-1:c'));
    await simulation.run('2m');
    expect(tokensOf(simulation)).toEqual(['dev-1:b', 'int-1:b', 'ope-1:c']);
  });

  test('are pinned for a cluster that joins, without a rollout', async () => {
    const simulation = await delivered(byCluster, [...tokensAt('a'), secret('dns-ope-2', 'ope-2:a')]);
    await simulation.apply(simulation.cluster('ope-2'));
    await simulation.run('5m');
    expect(await statesOf(simulation)).toEqual(['1 Done']);

    // In a hub, Secrets are edited without `apply`, which would pin them first.
    for (const name of ['dev-1', 'ope-2']) {
      simulation.secrets[`dns-${name}`] = `${name}:b`;
      await simulation.store.secrets.put({ name: `dns-${name}`, data: { value: `${name}:b` } });
    }
    await simulation.run('30m');
    expect(tokensOf(simulation)).toEqual(['dev-1:b', 'int-1:a', 'ope-1:a', 'ope-2:a']);
    await simulation.run('1h');
    expect(tokensOf(simulation).at(-1)).toBe('ope-2:b');
  });

  test('are switched stage by stage by an edit of the variable that names them', async () => {
    const fleet = (login) => resource('Fleet', 'default', { vars: { login } });
    const resources = [fleet('old'), secret('old', 'a'), secret('new', 'b')];
    const simulation = await delivered({ name: '${{ cluster.vars.login }}' }, resources);
    await simulation.apply(fleet('new'));
    await simulation.run('30m');
    expect(tokensOf(simulation)).toEqual(['b', 'a', 'a']);
    await simulation.run('3h');
    expect(tokensOf(simulation)).toEqual(['b', 'b', 'b']);
  });
});

test('an optional Secret arrives and leaves stage by stage', async () => {
  const simulation = await delivered({ name: 'extra', optional: true }, []);
  expect([tokensOf(simulation), await statesOf(simulation)]).toEqual([['-', '-', '-'], ['1 Done']]);
  await simulation.apply(secret('extra', 'x'));
  await simulation.run('30m');
  expect(tokensOf(simulation)).toEqual(['x', '-', '-']);
  await simulation.run('3h');
  await simulation.delete('Secret', 'extra');
  await simulation.run('30m');
  expect(tokensOf(simulation)).toEqual(['-', 'x', 'x']);
  await simulation.run('3h');
  expect(tokensOf(simulation)).toEqual(['-', '-', '-']);
});
