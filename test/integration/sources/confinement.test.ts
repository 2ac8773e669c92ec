import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { programPath } from '../../support/image/programs.ts';
import { link, servedRepository, temporaryFolder, writeFiles } from '../../support/sources/repository.ts';

const configMap = (name, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'a' },
  data,
});
const addon = (spec) => ({ 'addon.yaml': resource('Addon', 'app', { clusterSelector: {}, ...spec }) });
const withManifests = (path) => addon({ manifests: [{ path }] });
const withChart = (chart) => ({
  ...addon({ helmCharts: [{ releaseName: 'app', releaseNamespace: 'app', ...chart }] }),
  'chart/Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0' },
});

test('a Source reads nothing outside its checkout, and all that -f reads inside it', async () => {
  const outside = temporaryFolder();
  writeFiles(outside, {
    'values.yaml': 'private: text',
    'base/kustomization.yaml': { resources: ['private.yaml'] },
    'base/private.yaml': configMap('private'),
  });
  const up = `${'../'.repeat(20)}${outside.slice(1)}`;
  const space = workspace({ PRIVATE: 'text', PATH: `${dirname(await programPath('kustomize'))}:${process.env.PATH}` });
  const { url, git, commit } = await servedRepository();
  await space.expecting(0, [
    'apply',
    '-f',
    space.write('source.yaml', resource('Source', 'platform', { git: { url } })),
  ]);
  const kustomized = (kustomization, files) => ({
    ...withManifests('k'),
    'k/kustomization.yaml': kustomization,
    ...files,
  });
  const isOutside = 'it is outside the repository';
  const isLink = 'a symbolic link that does not lead to a file of the repository';
  const refused = [
    [withChart({ path: 'chart', valuesFiles: [`${up}/values.yaml`] }), isOutside],
    [withChart({ path: 'chart', valuesFiles: [join(outside, 'values.yaml')] }), isOutside],
    [
      withChart({ path: 'chart', valuesFiles: [{ path: `${up}/\${{ cluster.name }}.yaml`, optional: true }] }),
      isOutside,
    ],
    [
      {
        ...withChart({ path: 'chart', valuesFiles: [{ path: 'own/${{ cluster.name }}/values.yaml', optional: true }] }),
        'own/dev-1': link(outside),
      },
      isLink,
    ],
    [withChart({ path: 'chart', valuesFrom: [{ env: 'PRIVATE', targetPath: 'a' }] }), 'env'],
    [withChart({ repositoryURL: `file://${outside}`, chartName: 'a', chartVersion: '1.0.0' }), 'repositoryURL'],
    [{ ...withChart({ path: 'chart' }), 'chart/files/a': link(join(outside, 'values.yaml')) }, isLink],
    [withManifests('../git'), isOutside],
    [{ ...withManifests('linked/private.yaml'), linked: link(join(outside, 'base')) }, isLink],
    [{ ...withManifests('linked/absent.yaml'), linked: link(join(outside, 'base')) }, isLink],
    [{ 'fleet.yaml': link(join(outside, 'values.yaml')) }, isLink],
    [{ 'fleet.yaml': link(join(outside, 'absent.yaml')) }, isLink],
    [kustomized({ resources: [`${up}/base`] }), isOutside],
    [kustomized({ Resources: [`${up}/base`] }), isOutside],
    [kustomized({ resources: [`a\n/${up}/base`] }), isOutside],
    [kustomized({ resources: ['base'] }, { 'k/base': link(join(outside, 'base')) }), isLink],
  ];
  for (const [files, message] of refused) {
    await git('rm', '-rfq', '--ignore-unmatch', '.');
    await commit(files);
    const { stdout } = await space.expecting(1, 'source sync platform');
    expect(stdout).toContain(message);
    expect(stdout).not.toContain('scratch');
  }
  expect((await space.json('get addons')).items).toEqual([]);

  await git('rm', '-rfq', '.');
  await commit(
    kustomized(
      { resources: ['../shared'], namePrefix: 'own-' },
      {
        shared: link('deep/base'),
        'deep/base/kustomization.yaml': { resources: ['map.yaml'] },
        'deep/base/map.yaml': configMap('map'),
        'unrelated/link': link('/etc'),
      },
    ),
  );
  await space.expecting(0, 'source sync platform');
  expect((await space.json('get addons')).items[0].spec.manifests[0].stored.objects).toMatchObject([
    { name: 'own-map' },
  ]);

  await commit(withManifests('vendor'));
  await git('update-index', '--add', '--cacheinfo', `160000,${await git('rev-parse', 'HEAD')},vendor`);
  await git('commit', '--message=Add a submodule');
  expect((await space.expecting(1, 'source sync platform')).stdout).toContain('vendor is a Git submodule');
});
