import { expect, test } from 'vitest';
import { addonWorkspace, failingJob, secret } from '../support/addon/addon.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';
import { chartRegistry } from '../support/servers/registry.ts';

/** Returns a workspace whose addon follows ^1.0.0, of which 1.0.0 is out. */
async function following(clusters, start = chartRepository, fields = {}) {
  const app = addonWorkspace({ clusters });
  const source = await start();
  const publish = async (version, chart = {}) =>
    source.publish(version, await packChart(app.writeChart(version, chart)));
  const write = (chart = {}) =>
    app.writeAddon({ repositoryURL: source.url, chartVersion: '^1.0.0', follow: {}, ...fields, ...chart });
  await publish('1.0.0');
  write();
  return { app, publish, write };
}

const revisionsOf = async (app) =>
  (await app.json('get rollouts')).items
    .sort((a, b) => a.spec.revision - b.spec.revision)
    .map(({ spec, status }) => `${spec.summary} ${status.state}`);

test('a new version waits for the rollout in flight, and the same run then delivers it', async () => {
  const { app, publish } = await following(['dev-1', 'ope-1']);
  app.writeSequence({ ope: { approval: true } });
  await app.expecting(3, 'run -f fleet');
  for (const version of ['1.1.0', '1.2.0']) await publish(version);
  await app.expecting(3, 'run -f fleet');
  expect(await app.history('dev-1')).toEqual(['1.0.0 deployed']);

  await app.expecting(0, 'approve addon/app --stage ope');
  await app.expecting(3, 'run -f fleet');
  expect(await app.history('ope-1')).toEqual(['1.0.0 deployed']);
  expect(await app.history('dev-1')).toEqual(['1.0.0 superseded', '1.2.0 deployed']);
});

test('a version that halted is not tried again, by a poll or by an edit, and the next version is', async () => {
  const { app, publish, write } = await following(['dev-1']);
  await app.expecting(0, 'run -f fleet');
  await publish('1.1.0', { files: failingJob });
  await app.expecting(1, 'run -f fleet');
  await app.expecting(1, 'run -f fleet');
  write({ values: { note: 'unrelated' } });
  await app.expecting(0, 'run -f fleet');
  expect(await app.tag('dev-1')).toBe('1.0.0');

  await publish('1.1.1');
  await app.expecting(0, 'run -f fleet');
  expect(await app.tag('dev-1')).toBe('1.1.1');
  expect((await app.history('dev-1')).filter((each) => each.startsWith('1.1.0'))).toHaveLength(1);
});

test("after a halt in a later stage, an edit downgrades no cluster, and another chart's version does not retry it", async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const [first, other] = [await chartRepository(), await chartRepository()];
  const failsIfAsked = `{{ if .Values.fails }}${JSON.stringify(failingJob['templates/check.yaml'])}{{ end }}`;
  const publishOther = async (version) => {
    app.write('other/app/Chart.yaml', { apiVersion: 'v2', name: 'app', version });
    other.publish(version, await packChart(`${app.root}/other/app`));
  };
  const chart = { releaseNamespace: app.namespace, chartName: 'app', chartVersion: '^1.0.0', follow: {} };
  const write = (fails) =>
    app.writeAddon(
      {},
      {
        helmCharts: [
          {
            ...chart,
            releaseName: 'app',
            repositoryURL: first.url,
            overrides: [{ selector: { matchLabels: { environment: 'Ope' } }, values: { fails } }],
          },
          { ...chart, releaseName: 'other', repositoryURL: other.url },
        ],
      },
    );
  first.publish('1.0.0', await packChart(app.writeChart('1.0.0')));
  await publishOther('1.0.0');
  write(true);
  await app.expecting(0, 'run -f fleet');
  first.publish('1.1.0', await packChart(app.writeChart('1.1.0', { files: { 'templates/check.yaml': failsIfAsked } })));
  await app.expecting(1, 'run -f fleet');
  await publishOther('1.5.0');
  await app.expecting(1, 'run -f fleet');
  expect(await revisionsOf(app)).toEqual(['app-1.0.0, app-1.0.0 Done', 'app-1.1.0, app-1.0.0 Halted']);

  write(false);
  await app.expecting(0, 'run -f fleet');
  expect(await app.history('dev-1')).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
  expect(await app.tag('ope-1')).toBe('1.1.0');
  expect((await revisionsOf(app)).at(-1)).toBe('app-1.1.0, app-1.5.0 Done');
});

test('a rollback holds against newer versions until an edit, which does not bring the rolled-back version', async () => {
  const { app, publish, write } = await following(['dev-1']);
  await app.expecting(0, 'run -f fleet');
  await publish('1.1.0');
  await app.expecting(0, 'run');
  await app.expecting(0, 'rollback addon/app');
  await publish('1.2.0');
  await app.expecting(0, 'run -f fleet');
  expect(await app.tag('dev-1')).toBe('1.0.0');

  write({ values: { note: 'unrelated' } });
  await app.expecting(0, 'run -f fleet');
  expect((await revisionsOf(app)).slice(1)).toEqual(['app-1.1.0 RolledBack', 'app-1.0.0 Done', 'app-1.2.0 Done']);
});

test('a new version does not bring back a Secret whose edit was rolled back', async () => {
  const valuesFrom = [{ secretRef: { name: 'token', key: 'token' }, targetPath: 'token' }];
  const { app, publish } = await following(['dev-1'], chartRepository, { valuesFrom });
  const runWith = (token) => {
    app.write('fleet/token.yaml', secret('token', { token }));
    return app.expecting(0, 'run -f fleet');
  };
  await runWith('first');
  await runWith('wrong');
  await app.expecting(0, 'rollback addon/app');
  await publish('1.1.0');
  await runWith('wrong');
  expect(await app.tag('dev-1')).toBe('1.0.0');
  await runWith('first');
  expect(await app.tag('dev-1')).toBe('1.1.0');
});

const { hub, replicaWithWebhook, renderFleet, expectApplied, until } = hubSuite();

test('in a hub, a registry is followed, and neither the same files nor an edit take the version back', async () => {
  const { app, publish, write } = await following(['dev-1'], chartRegistry, { plainHTTP: true });
  const leader = await replicaWithWebhook(app);
  await expectApplied(await renderFleet(app));
  await until('addon/app', 'condition=Ready');
  await publish('1.1.0');
  // A new leader polls at once.
  await leader.end('SIGTERM');
  await replicaWithWebhook(app);
  await until('addon/app', 'jsonpath={.status.revision}=2');
  await until('addon/app', 'condition=Ready');

  await expectApplied(await renderFleet(app));
  write({ values: { note: 'unrelated' } });
  await expectApplied(await renderFleet(app));
  await until('addon/app', 'jsonpath={.status.revision}=3');
  await until('addon/app', 'condition=Ready');
  expect(await app.history('dev-1')).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.1.0 deployed']);
  const { items } = await hub.json('get', 'rollouts');
  expect(items.filter(({ spec }) => spec.followed).map(({ spec }) => spec.revision)).toEqual([2]);
});
