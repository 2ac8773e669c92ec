// Format 1 let `matches` use lookaround. Such a pattern now selects nothing, which must not take a change off its clusters.
import { expect, test } from 'vitest';
import { fingerprintOf } from '../../../src/engine/kind/definition.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { sequenceType } from '../../../src/model/resources/sequence.ts';
import { absentReferee } from '../../support/simulation/referee/absent.ts';
import { Simulation, sequenceOf } from '../../support/simulation/simulation.ts';

const lookahead = { cel: "cluster.name.matches('^(?!lab)')" };
const stages = { dev: {}, prod: { approval: true } };
const installed = { 'dev-1': 'v1', 'prod-1': 'v1' };

/** Returns a fleet at v1 with no controller running. The referee cannot evaluate the pattern either, and is stopped. */
async function storedFleet() {
  const simulation = await Simulation.of({ clusters: ['dev-1', 'prod-1'], stages, widget: { version: 'v1' } });
  await simulation.control('approve', { stage: 'prod' });
  await simulation.run('10m');
  simulation.kill();
  simulation.referee.stop();
  simulation.referee = absentReferee();
  return simulation;
}

async function withStoredSelector() {
  const simulation = await storedFleet();
  const { store, kind } = simulation;
  const stored = await store.get(kind.type, 'w');
  const change = await store.update({ ...stored, spec: { ...stored.spec, clusterSelector: lookahead } });
  const [rollout] = await store.list(rolloutType);
  const spec = { ...rollout.spec, clusterSelector: lookahead, fingerprint: fingerprintOf(kind, change) };
  await store.update({ ...rollout, spec });
  await simulation.run('1d');
  return simulation;
}

test('a stored selector stalls its change, and withdraws nothing before or after its correction', async () => {
  const simulation = await withStoredSelector();
  const { status } = await simulation.store.get(simulation.kind.type, 'w');
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Stalled', reason: 'InvalidPattern' }));
  expect((await simulation.status()).findings).toContainEqual(
    expect.objectContaining({ code: 'InvalidPattern', message: expect.stringContaining('spec.clusterSelector.cel') }),
  );
  expect(simulation.versions()).toEqual(installed);

  await simulation.edit({ clusterSelector: { cel: "!cluster.name.startsWith('lab')" }, version: 'v2' });
  await simulation.run('1d');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v2', 'prod-1': 'v1' });

  await simulation.control('rollback');
  await simulation.run('10m');
  expect(simulation.versions()).toEqual(installed);
});

test('a correction that selects fewer clusters withdraws stage by stage', async () => {
  const simulation = await withStoredSelector();
  await simulation.edit({ clusterSelector: { matchLabels: { stage: 'dev' } } });
  await simulation.run('1d');
  expect(simulation.versions()).toEqual(installed);
  await simulation.control('approve', { stage: 'prod' });
  await simulation.run('10m');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v1', 'prod-1': undefined });
});

test('a change with a stored selector can still be deleted', async () => {
  const simulation = await withStoredSelector();
  await simulation.delete('Widget', 'w');
  await simulation.run('10m');
  expect(simulation.versions()).toEqual({ 'dev-1': undefined, 'prod-1': 'v1' });
});

test("a stage's stored selector stalls the changes that follow its sequence, until it is corrected", async () => {
  const simulation = await storedFleet();
  const stored = await simulation.store.get(sequenceType, 'standard');
  await simulation.store.update({ ...stored, spec: sequenceOf({ ...stages, dev: { selector: lookahead } }).spec });
  await simulation.edit({ version: 'v2' });
  await simulation.run('1d');
  expect((await simulation.store.get(simulation.kind.type, 'w')).status.message).toContain('in Sequence standard');
  expect(simulation.versions()).toEqual(installed);

  await simulation.apply(sequenceOf(stages));
  await simulation.run('10m');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v2', 'prod-1': 'v1' });
});
