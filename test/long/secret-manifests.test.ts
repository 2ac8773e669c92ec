import { expect, test } from 'vitest';
import { toYaml } from '../../src/yaml/index.ts';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';

const context = 'dev-1';

test('manifests in a Secret are required, claimed like any others, and withdrawn', async () => {
  const app = addonWorkspace();
  const settings = (from) =>
    toYaml({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'settings', namespace: app.namespace },
      data: { from },
    });
  const addon = (name) =>
    resource('Addon', name, { clusterSelector: {}, manifests: [{ secretRef: { name, key: 'all' } }] });
  app.write('fleet/addon.yaml', addon('first'));
  expect((await app.expecting(2, 'apply -f fleet')).stderr).toContain('there is no key "all" in Secret first');
  app.write('fleet/secret.yaml', secret('first', { all: 'hunter2: [' }));
  const broken = await app.expecting(2, 'apply -f fleet');
  expect(broken.stderr).toContain('key "all" of Secret first is not valid YAML');
  expect(broken.stderr).not.toContain('hunter2');

  app.write('fleet/secret.yaml', secret('first', { all: settings(`$\{{ hunter2 }}`) }));
  expect((await app.expecting(0, 'plan -f fleet')).all).not.toContain('hunter2');
  await app.expecting(0, 'run -f fleet');
  expect((await app.expecting(1, 'delete secret first')).stderr).toContain('still used by Addon/first');

  app.write('second.yaml', addon('second'), secret('second', { all: settings('second') }));
  expect((await app.expecting(0, 'plan -f second.yaml')).all).toContain('belongs to addon/first');
  expect((await app.get(context, 'configmap/settings')).data).toEqual({ from: `$\{{ hunter2 }}` });
  await app.expecting(0, 'delete addon first');
  await app.expecting(0, 'run');
  expect(await app.exists(context, 'configmap/settings')).toBe(false);
});
