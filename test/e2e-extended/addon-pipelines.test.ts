import { expect, test } from 'vitest';
import { addonWorkspace, workload } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';

test("a run of some changes rolls out those and what they depend on, and another's halt does not fail it", async () => {
  const app = addonWorkspace();
  const addon = (name, version, spec) =>
    resource('Addon', name, {
      clusterSelector: {},
      manifests: [{ inline: app.configMap(name, { version }) }],
      ...spec,
    });
  const versions = (...names) =>
    Promise.all(names.map(async (name) => (await app.get('dev-1', `configmap/${name}`)).data.version));
  const failing = workload('Job', 'check', 'broken');
  failing.metadata.namespace = app.namespace;
  const write = (version) => {
    app.write('fleet/addon.yaml', addon('base', version), addon('other', version));
    app.write('team/web.yaml', addon('web', version, { dependsOn: ['base'] }));
  };
  write('1');
  app.writeOther('halted', { manifests: [{ inline: failing }] });
  await app.expecting(1, 'run -f fleet -f team');

  write('2');
  await app.expecting(0, 'apply -f fleet');
  const { stdout } = await app.expecting(0, 'run -f team --only-applied');
  expect(stdout.match(/^addon\/\w+/gm)).toEqual(['addon/web']);
  expect(await versions('web', 'base', 'other')).toEqual(['2', '2', '1']);

  await app.expecting(0, 'run addon/other addon/web');
  expect(await versions('other')).toEqual(['2']);
  await app.expecting(1, 'run addon/other addon/halted');
  expect((await app.expecting(2, 'run addon/wbe')).stderr).toContain('web');
  expect((await app.expecting(2, 'run -f team team/web.yaml')).stderr).toContain('give each file its own -f');
});

test('addons shows the health of a cluster that is behind, and lists just those', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  await app.expecting(0, 'run -f fleet');
  expect((await app.expecting(0, 'addons --behind')).stdout).toBe('No cluster is behind.');

  app.writeSequence({ ope: { approval: true } });
  app.writeChart('2.0.0');
  await app.expecting(3, 'run -f fleet');
  expect((await app.expecting(0, 'addons')).stdout).toMatch(/app-2\.0\.0 Healthy +app-1\.0\.0 \(behind\) Healthy/);
  expect(await app.json('addons --behind')).toMatchObject({ clusters: ['ope-1'] });

  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect(await app.json('addons --behind')).toMatchObject({ clusters: [], addons: {} });
});
