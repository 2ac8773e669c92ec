import { expect, onTestFinished, test } from 'vitest';
import { addonKind } from '../../../src/changes/addon/kind.ts';
import { Forbidden } from '../../../src/model/reporting/errors.ts';
import { apply } from '../../../src/operations/apply/apply.ts';
import { deleteResource } from '../../../src/operations/apply/delete.ts';
import { plan } from '../../../src/operations/plan/plan.ts';
import { readCache } from '../../../src/operations/runtime/runtime.ts';
import { LiveState } from '../../../src/server/api/live-state.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { resource } from '../../support/cli/workspace.ts';
import { loadSource, treeInMemory } from '../../support/inputs/bundles.ts';
import { Simulation, secret } from '../../support/simulation/simulation.ts';

/** The runtime that `serve` gives its requests. */
async function servedRuntime(runtime) {
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  return new LiveState({ ...runtime, signal: stopping.signal }).get();
}

function loadTree({ kinds }, ...items) {
  const files = Object.fromEntries(items.map((item, index) => [`fleet/${index}.yaml`, toYaml(item)]));
  return loadSource({ tree: treeInMemory(files), paths: ['fleet'] }, kinds);
}

/** A delivered widget, with a controller that goes on driving in this process. */
async function driven() {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'ope-1'],
    stages: { dev: { soak: '1h' }, ope: {} },
    resources: [secret('shared', 'a1')],
    widget: { version: 'v1', secrets: [{ name: 'shared' }] },
  });
  await simulation.run('2h');
  const lock = await simulation.store.lock('this process');
  onTestFinished(() => lock.release());
  const served = await servedRuntime(simulation.runtime);
  const sorted = (resources) => resources.toSorted((a, b) => a.metadata.uid.localeCompare(b.metadata.uid));
  return {
    simulation,
    served,
    widget: (fields) => resource('Widget', 'w', { ...simulation.widget, ...fields }),
    stored: async () => sorted((await readCache(simulation.runtime)).resources()),
    cached: () => sorted(served.store.cache.resources()),
  };
}

test('a bundle applied inside serve is rolled out once, and the shared cache stays equal to the store', async () => {
  const { simulation, served, widget, stored, cached } = await driven();
  const bundle = await loadTree(served, widget({ version: 'v2' }), simulation.cluster('dev-2'));
  const { resources } = await apply(served, { bundle });
  expect(resources.map(({ result }) => result)).toEqual(['created', 'configured']);
  await simulation.run('10m');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v2', 'dev-2': 'v2', 'ope-1': 'v1' });
  expect(cached()).toEqual(await stored());

  expect((await apply(served, { bundle })).resources.map(({ result }) => result)).toEqual(['unchanged', 'unchanged']);
  await simulation.run('2h');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v2', 'dev-2': 'v2', 'ope-1': 'v2' });
  expect((await stored()).flatMap(({ kind, spec }) => (kind === 'Rollout' ? spec.revision : [])).sort()).toEqual([
    1, 2,
  ]);
  expect(cached()).toEqual(await stored());
});

test('inside serve, an apply reports its removals, and brings back a change that is being withdrawn', async () => {
  const { simulation, served, widget, stored, cached } = await driven();
  const narrowed = widget({ clusterSelector: { matchLabels: { stage: 'dev' } } });
  const { removals } = await apply(served, { bundle: await loadTree(served, narrowed) });
  expect(removals).toMatchObject([{ cause: 'SelectorEdited', clusters: ['ope-1'] }]);
  await deleteResource(served, { kind: 'widget', name: 'w' });
  await simulation.run('1m');
  await apply(served, { bundle: await loadTree(served, widget({ version: 'v3' })) });
  await simulation.run('3h');
  expect(simulation.versions()).toEqual({ 'dev-1': 'v3', 'ope-1': 'v3' });
  expect(cached()).toEqual(await stored());
});

test('a plan inside serve changes neither the store nor the shared cache', async () => {
  const { simulation, served, widget, stored, cached } = await driven();
  const { secrets, audit } = simulation.store;
  const state = async () => [
    await stored(),
    await secrets.list(),
    await secrets.get('shared'),
    await audit.list({ limit: 999 }),
  ];
  const before = await state();
  for (const items of [[secret('shared', 'a2')], [widget({ version: 'v2' }), simulation.cluster('dev-2')]]) {
    const { rollouts } = await plan(served, { bundle: await loadTree(served, ...items), offline: true });
    expect(rollouts[0].revision).toBe(2);
  }
  expect(await state()).toEqual(before);
  expect(cached()).toEqual(before[0]);
});

test('inside serve, only an operator may apply, and a hub still refuses an inline Secret', async () => {
  const simulation = await Simulation.of({ clusters: ['dev-1'], stages: { all: {} } });
  simulation.store.isHub = true;
  const served = await servedRuntime({ ...simulation.runtime, kinds: [addonKind] });
  const manifests = [{ inline: { ...secret('login', 'hunter2'), metadata: { name: 'login', namespace: 'web' } } }];
  const bundle = await loadTree(served, resource('Addon', 'web', { clusterSelector: {}, manifests }));
  await expect(apply({ ...served, grant: { role: 'viewer', fleets: [] } }, { bundle })).rejects.toThrow(Forbidden);
  await expect(apply(served, { bundle })).rejects.toThrow('contains the data of a Secret');
});

test('a plan opens a revision of an addon whose chart it cannot fetch', async () => {
  const simulation = await Simulation.of({ clusters: ['dev-1'], stages: { all: {} } });
  const runtime = { ...simulation.runtime, kinds: [addonKind] };
  const chart = { repositoryURL: 'https://charts.example.com', chartName: 'web', chartVersion: '1.0.0' };
  const helmCharts = [{ ...chart, releaseName: 'web', releaseNamespace: 'web' }];
  const bundle = await loadTree(runtime, resource('Addon', 'web', { clusterSelector: {}, helmCharts }));
  const { rollouts } = await plan(runtime, { bundle, offline: true });
  expect(rollouts).toMatchObject([{ change: 'addon/web', revision: 1, summary: 'not fetched' }]);
});
