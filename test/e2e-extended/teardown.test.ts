import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, workload } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { accountObjectKinds, uniqueAccount, withoutKubeconfig } from '../support/sandbox/accounts.ts';
import { cluster } from '../support/sandbox/fleet.ts';

const context = 'ope-2';

const namesOf = async (app, kind) => (await app.json(`get ${kind}`)).items.map(({ metadata }) => metadata.name);

async function registered(app) {
  const account = uniqueAccount(context);
  await app.expecting(0, `cluster register --context ${context} --account ${account}`);
  await app.expecting(0, 'run', withoutKubeconfig);
  return account;
}

test('deregister withdraws dependents first, removes its own account, and moves no other cluster', async () => {
  const app = addonWorkspace({ clusters: [context, 'dev-1'] });
  const settings = (name, spec) => {
    const inline = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: app.namespace } };
    return resource('Addon', name, { clusterSelector: {}, manifests: [{ inline }], ...spec });
  };
  app.writeAddon({}, { dependsOn: ['base'] });
  app.writeClusters(settings('base'), settings('policies', { dependsOn: ['app'] }));
  await app.expecting(0, 'apply -f fleet');
  const account = await registered(app);
  app.write('other.yaml', cluster('dev-1'));
  await app.expecting(0, 'apply -f other.yaml');

  const events = [];
  const columns = '--output=jsonpath={.type} {.object.metadata.name}{"\\n"}';
  const watch = app.kubectl(context, ['get', 'configmaps', '--watch', '--output-watch-events', columns], {
    reject: false,
  });
  onTestFinished(() => void watch.kill());
  createInterface({ input: watch.stdout }).on('line', (line) => events.push(line));
  await expect.poll(() => events).toContain('ADDED policies');

  expect(await app.json(`cluster deregister ${context}`)).toEqual({
    name: context,
    withdrawn: ['addon/app', 'addon/base', 'addon/policies'],
    kept: [],
    leftBehind: [],
  });
  await expect
    .poll(() => events.filter((event) => event.startsWith('DELETED')))
    .toEqual(['DELETED policies', 'DELETED app', 'DELETED base']);
  expect(await app.history(context)).toEqual([]);
  await expect.poll(() => accountObjectKinds(context, account)).toEqual([]);
  expect(await namesOf(app, 'clusters')).toEqual(['dev-1']);
  expect(await namesOf(app, 'secrets')).toEqual([]);
  expect(await namesOf(app, 'deliveries')).toEqual([]);
  expect(app.writes('dev-1')).toEqual([]);
});

test('addons keep running with --keep-addons, and past the deadline they are listed', async () => {
  const app = addonWorkspace({ clusters: [context] });
  const farewell = workload('Job', 'farewell', '1', { suspend: true });
  farewell.metadata.annotations = { 'helm.sh/hook': 'pre-delete' };
  app.writeChart('1.0.0', { files: { 'templates/farewell.yaml': farewell } });
  app.writeAddon({}, { onWithdraw: 'Uninstall' });
  app.writeClusters(resource('Fleet', 'retail', {}));
  await app.expecting(0, 'apply -f fleet');

  const first = await registered(app);
  const kept = await app.expecting(0, `cluster deregister ${context} --keep-addons`, withoutKubeconfig);
  expect(kept.stdout).toContain('addon/app left running');
  expect(await app.history(context)).toEqual(['1.0.0 deployed']);
  await expect.poll(() => accountObjectKinds(context, first)).toEqual([]);

  const second = await registered(app);
  const late = await app.expecting(1, `cluster deregister ${context} --timeout 2s`, withoutKubeconfig);
  expect(late.stdout).toMatch(new RegExp(`Left behind.*\\n  addon/app \\(${app.namespace}/app\\)`));
  expect(await app.exists(context, 'deployment/app')).toBe(true);
  await expect.poll(() => accountObjectKinds(context, second)).toEqual([]);
  for (const kind of ['clusters', 'secrets', 'deliveries']) expect(await namesOf(app, kind)).toEqual([]);
});
