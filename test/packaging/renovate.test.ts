import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { cachedFolder } from '../../src/sandbox/programs/cache.ts';
import { findOrInstall } from '../../src/sandbox/programs/install.ts';
import { packageRoot } from '../../src/system/process/package.ts';
import { versionsWorkspace } from '../support/addon/versions.ts';
import { resource, workspace } from '../support/cli/workspace.ts';
import { guardArguments, whileInstalling } from '../support/guard/loopback-only.js';
import { installOptions } from '../support/sandbox/programs.ts';
import { certificate } from '../support/servers/api-server.ts';
import { chartRepository } from '../support/servers/chart-servers.ts';
import { chartRegistry } from '../support/servers/registry.ts';

const preset = join(packageRoot, 'deploy', 'renovate.json');
const version = '44.121.2';

/** Renovate needs a newer Node than Sluice does. */
const nodejs = {
  name: 'nodejs',
  programs: ['node', 'npm'],
  defaultVersion: '24',
  versionArgs: ['--version'],
  downloads: () => [],
};

const { node, renovate } = await whileInstalling(async () => {
  const { node, npm } = await findOrInstall(nodejs, '24', installOptions);
  const folder = await cachedFolder(`renovate-${version}`, process.env, async (prefix) => {
    mkdirSync(prefix);
    const args = ['install', `--prefix=${prefix}`, '--ignore-scripts', '--no-audit', `renovate@${version}`];
    await execa(npm, args, { env: { PATH: `${dirname(node)}:${process.env.PATH}` } });
  });
  return { node, renovate: join(folder, 'node_modules', 'renovate', 'dist') };
});

const run = (space, script, args, env = {}) =>
  execa(node, [...guardArguments(), join(renovate, script), ...args], {
    cwd: space.root,
    extendEnv: false,
    env: { PATH: process.env.PATH, HOME: space.root, RENOVATE_BASE_DIR: workspace().root, ...env },
  });

test("Renovate's validator accepts the preset, with nothing to migrate", async () => {
  const { stdout } = await run(workspace(), 'config-validator.js', ['--strict', '--no-global', preset]);
  expect(stdout).toContain('validated successfully');
});

test('Renovate finds the charts of Addons in a repository and in a registry, and proposes their newer versions', async () => {
  const tls = await certificate('registry');
  const [repository, registry] = [await chartRepository(), await chartRegistry({ tls })];
  for (const source of [repository, registry])
    for (const each of ['1.0.0', '1.1.0', '2.0.0']) await versionsWorkspace('', source).publish(each);
  const space = workspace();
  const chart = (repositoryURL, chartVersion, more = {}) => ({
    chartVersion,
    chartName: 'app',
    repositoryURL,
    ...more,
  });
  const pin = { overrides: [{ selector: {}, chartVersion: '0.9.0' }] };
  space.write('renovate.json', readFileSync(preset));
  space.write(
    'addons/all.yaml',
    resource('Sequence', 'standard', {}),
    resource('Addon', 'exact', { helmCharts: [{ path: './chart' }, chart(repository.url, '1.0.0', pin)] }),
    resource('Addon', 'range', { helmCharts: [chart(`${registry.url}/`, '^1.0.0')] }),
    { ...resource('Addon', 'foreign', { helmCharts: [chart(repository.url, '1.1.0')] }), apiVersion: 'example.com/v1' },
  );
  space.write('addons/one.yml', resource('Addon', 'one', { helmCharts: [chart(registry.url, '1.1.0')] }));
  space.write('addons/chart/templates/odd.yaml', '{{ if .Values.odd }}\nkind: [\n');

  const report = join(workspace().root, 'report.json');
  await run(space, 'renovate.js', ['--platform=local', '--report-type=file', `--report-path=${report}`], {
    NODE_EXTRA_CA_CERTS: workspace().write('ca.crt', tls.cert),
  });
  const files = JSON.parse(readFileSync(report, 'utf8')).repositories.local.packageFiles.jsonata;
  const proposals = files.flatMap(({ packageFile, deps }) =>
    deps.map((each) => [packageFile, each.datasource, each.currentValue, each.updates.map(({ newValue }) => newValue)]),
  );
  expect(proposals).toEqual([
    ['addons/all.yaml', 'helm', '1.0.0', ['1.1.0', '2.0.0']],
    ['addons/all.yaml', 'docker', '^1.0.0', ['^2.0.0']],
    ['addons/one.yml', 'docker', '1.1.0', ['2.0.0']],
  ]);
});
