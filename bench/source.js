// Compares the first sync of a repository of 80 clusters × 22 addons with the sync of a commit that edits one addon.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { serveRepository } from '../src/sandbox/git-server.ts';
import { findOrInstall } from '../src/sandbox/programs/install.ts';
import { helm } from '../src/sandbox/programs/packages.ts';
import { inTemporaryFolder, median, reportAtLeast, seconds, timed } from './support/measure.js';
import { addonNames, clustersOf, resource, stage } from './support/resources.js';

const clusters = clustersOf(80);
const { signal } = new AbortController();
const programs = await findOrInstall(helm, undefined, { env: process.env, signal, onProgress() {} });

/** Each addon has a chart of its own, values for all clusters, and a file of values for each cluster. */
function writeRepository(write, root) {
  write(
    'fleet/sequence.yaml',
    resource('Sequence', { name: 'standard' }, { stages: [stage('dev'), stage('int'), { name: 'ope' }] }),
  );
  for (const cluster of clusters) write(`fleet/${cluster.metadata.name}.yaml`, cluster);
  for (const name of addonNames) {
    cpSync('bench/chart', join(root, 'addons', name, 'chart'), { recursive: true });
    const valuesFiles = ['values.yaml', `clusters/\${{ cluster.name }}.yaml`];
    const helmCharts = [{ path: 'chart', releaseName: name, releaseNamespace: name, valuesFiles }];
    write(
      `addons/${name}/addon.yaml`,
      resource('Addon', { name }, { clusterSelector: {}, sequence: 'standard', helmCharts }),
    );
    write(`addons/${name}/values.yaml`, { level: 'info' });
    for (const { metadata } of clusters)
      write(`addons/${name}/clusters/${metadata.name}.yaml`, { site: metadata.name });
  }
}

await inTemporaryFolder(async (folder) => {
  const root = join(folder, 'repository');
  const write = (path, value) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), stringify(value));
  };
  const git = execa({ cwd: root, env: { GIT_CONFIG_GLOBAL: '/dev/null' } });
  async function commit() {
    await git`git add --all`;
    await git`git -c user.name=bench -c user.email=bench@example.com commit --message=edit`;
  }
  writeRepository(write, root);
  await git`git init`;
  await commit();
  const server = await serveRepository(root);
  const env = { SLUICE_STATE: join(folder, 'state'), SLUICE_HELM: programs.helm, KUBECONFIG: join(folder, 'none') };
  const sluice = (args, input) => execa(process.execPath, ['dist/sluice.js', ...args], { env, input });
  async function sync(expected) {
    let output;
    const ms = await timed(async () => (output = await sluice(['source', 'sync', 'platform'])));
    if (!output.stdout.includes(expected)) throw new Error(`expected "${expected}" in: ${output.stdout}`);
    return ms;
  }
  try {
    await sluice(
      ['apply', '-f', '-'],
      stringify(resource('Source', { name: 'platform' }, { git: { url: server.url }, recursive: true })),
    );
    const first = await sync('103 created');
    const later = [];
    for (const name of addonNames.slice(0, 3)) {
      write(`addons/${name}/values.yaml`, { level: 'debug' });
      await commit();
      later.push(await sync('1 configured, 102 unchanged'));
    }
    reportAtLeast(
      5,
      first / median(later),
      `source sync: ${seconds(first)} at first, ${seconds(median(later))} for one addon`,
    );
  } finally {
    await server.close();
  }
});
