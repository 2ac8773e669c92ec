import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { addonType } from '../../src/changes/addon/spec/schema.ts';
import { SqliteStore } from '../../src/store/sqlite/store.ts';
import { systemClock } from '../../src/system/time/clock.ts';
import { addonWorkspace } from '../support/addon/addon.ts';
import { serveDuringTest } from '../support/cli/replica.ts';
import { resource } from '../support/cli/workspace.ts';

const context = 'ope-2';

test('two claims to a release or an object are a named conflict, and what changes hands is never deleted', async () => {
  const app = addonWorkspace({ clusters: [context] });
  const { namespace } = app;
  const shared = (by) => ({ inline: app.configMap('shared', { by }) });
  app.writeAddon({}, { drift: 'Correct', manifests: [shared('app')] });
  app.writeOther('rival', { manifests: [shared('rival')] });
  expect((await app.expecting(2, 'apply -f fleet')).stderr).toContain(
    `Addon/app has ConfigMap ${namespace}/shared on ${context} too`,
  );

  // Only rendering shows that the chart has this one.
  app.writeOther('rival', {
    drift: 'Correct',
    dependsOn: ['app'],
    manifests: [{ inline: app.configMap('app', { by: 'rival' }) }],
  });
  await app.expecting(0, 'apply -f fleet');
  await serveDuringTest(app);
  const conflictOf = (addon) =>
    expect.poll(() => app.clusterStatus(context, addon).then((said) => said?.reason === 'Conflict' && said.message));
  await conflictOf('rival').toContain(`ConfigMap ${namespace}/app belongs to release ${namespace}/app of addon/app`);
  const writes = app.ownWrites(context);
  const uids = async () =>
    (await app.get(context, 'configmap/app', 'configmap/shared', 'deployment/app')).items.map(
      ({ metadata }) => metadata.uid,
    );
  const before = await uids();

  // As in a hub, these are stored without a look at the others.
  const store = await SqliteStore.open(join(app.root, '.sluice'), systemClock);
  onTestFinished(() => store.close());
  const [chart] = (await store.get(addonType, 'app')).spec.helmCharts;
  const arrive = (name, spec) =>
    store.create(addonType, resource('Addon', name, { clusterSelector: {}, drift: 'Correct', ...spec }));
  await arrive('a-release', { helmCharts: [{ ...chart, values: { shown: { by: 'heir' } } }] });
  await arrive('an-object', { manifests: [shared('heir')] });
  await conflictOf('a-release').toContain(`Release ${namespace}/app belongs to addon/app`);
  await conflictOf('an-object').toContain(`ConfigMap ${namespace}/shared belongs to addon/app`);
  expect(app.ownWrites(context)).toEqual(writes);

  app.writeOther('rival', { drift: 'Correct', manifests: [{ inline: app.configMap('app', { by: 'rival' }) }] });
  await app.expecting(0, 'apply -f fleet/rival.yaml');
  await app.expecting(0, 'delete addon app');
  await expect.poll(() => app.shown(context)).toEqual({ by: 'heir' });
  await expect.poll(async () => (await app.get(context, 'configmap/shared')).data).toEqual({ by: 'heir' });

  // From a chart to manifests, and from manifests to a chart.
  app.writeChart('2.0.0', { files: { 'templates/shown.yaml': app.configMap('shared', { by: 'chart' }) } });
  app.writeOther('a-release', { helmCharts: [{ releaseName: 'app', releaseNamespace: namespace, path: '../chart' }] });
  app.writeOther('an-object', { manifests: [{ inline: app.configMap('other') }] });
  await app.expecting(0, 'apply -f fleet/a-release.yaml -f fleet/an-object.yaml');
  await expect
    .poll(async () => (await app.get(context, 'configmap/app', 'configmap/shared')).items.map(({ data }) => data?.by))
    .toEqual(['rival', 'chart']);
  expect(await uids()).toEqual(before);
  expect(app.ownWrites(context).filter((write) => write.startsWith('delete'))).toEqual([]);
});
