import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { addonWorkspace } from '../support/addon/addon.ts';
import { helmfileProgram } from '../support/inputs/helmfile.ts';
import { sandbox } from '../support/sandbox/fleet.ts';

const context = 'ope-1';

test('a release that helmfile installed is adopted as it is, upgraded and rolled back', async () => {
  const app = addonWorkspace({ clusters: [context] });
  const helmfile = await helmfileProgram();
  const release = {
    name: 'app',
    namespace: app.namespace,
    chart: './chart',
    values: [{ shown: { size: 1, zone: 'a' } }, 'values.yaml', 'values.yaml.gotmpl'],
    set: [{ name: 'shown.debug', value: 'true' }],
  };
  app.write('values.yaml', { shown: { size: 2 } });
  app.write('values.yaml.gotmpl', 'shown: { environment: {{ .Environment.Name }} }');
  app.write(
    'helmfile.yaml',
    { environments: { production: { kubeContext: context } } },
    { helmDefaults: { wait: true, timeout: 120 }, releases: [release] },
  );
  await execa(helmfile, ['sync', '--environment=production', '--skip-deps', `--helm-binary=${sandbox.helm4}`], {
    cwd: app.root,
    env: { KUBECONFIG: sandbox.kubeconfig, HOME: join(app.root, 'home'), HELMFILE_UPGRADE_NOTICE_DISABLED: 'true' },
  });
  const pods = async () => (await app.get(context, 'pods')).items.map(({ metadata }) => metadata.uid);
  const installed = { size: 2, zone: 'a', environment: 'production', debug: true };
  const before = await pods();
  expect([before.length, await app.shown(context)]).toEqual([1, installed]);

  await app.expecting(0, 'import helmfile -f helmfile.yaml --output-dir imported', {
    env: { SLUICE_HELMFILE: helmfile },
  });
  await app.expecting(0, 'run -R -f imported');
  expect(await app.history(context)).toEqual(['1.0.0 deployed']);
  expect(await pods()).toEqual(before);

  app.writeChart('2.0.0');
  app.write('values.yaml', { shown: { size: 3 } });
  await app.expecting(0, 'run -R -f imported');
  expect([await app.tag(context), await app.shown(context)]).toEqual(['2.0.0', { ...installed, size: 3 }]);

  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect([await app.tag(context), await app.shown(context)]).toEqual(['1.0.0', installed]);
});
