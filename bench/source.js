// Compares the first sync of a repository of 80 clusters × 22 addons with the sync of a commit that edits one addon.
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { create } from 'tar';
import { parse, stringify } from 'yaml';
import { changeKinds } from '../src/changes/index.ts';
import { syncNow } from '../src/operations/sources/sync-now.ts';
import { serveRepository } from '../src/sandbox/git-server.ts';
import { findOrInstall } from '../src/sandbox/programs/install.ts';
import { helm } from '../src/sandbox/programs/packages.ts';
import { SqliteStore } from '../src/store/sqlite/store.ts';
import { systemClock } from '../src/system/time/clock.ts';
import { applyResources } from './support/apply.js';
import { inTemporaryFolder, median, reportAtLeast, seconds, timed } from './support/measure.js';
import { addonNames, clustersOf, resource, stage } from './support/resources.js';

const clusters = clustersOf(80);
const { signal } = new AbortController();
const programs = await findOrInstall(helm, undefined, { env: process.env, signal, onProgress() {} });

/** Serves bench/chart as a Helm repository. */
async function serveChart() {
  const archive = await create({ gzip: true, cwd: 'bench' }, ['chart']).concat();
  const { name, version } = parse(readFileSync('bench/chart/Chart.yaml', 'utf8'));
  const index = JSON.stringify({
    apiVersion: 'v1',
    entries: { [name]: [{ apiVersion: 'v2', name, version, urls: ['chart.tgz'] }] },
  });
  const server = createServer(({ url }, response) => response.end(url.endsWith('.tgz') ? archive : index));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { repositoryURL: `http://127.0.0.1:${server.address().port}`, chartName: name, chartVersion: version };
}

/** Each addon has values for all clusters, an override for production, and a file of values for each cluster. */
function writeRepository(write, chart) {
  write(
    'fleet/sequence.yaml',
    resource('Sequence', { name: 'standard' }, { stages: [stage('dev'), stage('int'), { name: 'ope' }] }),
  );
  for (const cluster of clusters) write(`fleet/${cluster.metadata.name}.yaml`, cluster);
  for (const name of addonNames) {
    const valuesFiles = ['values.yaml', `clusters/\${{ cluster.name }}.yaml`];
    const overrides = [{ selector: { matchLabels: { environment: 'ope' } }, values: { level: 'warn' } }];
    const helmCharts = [{ ...chart, releaseName: name, releaseNamespace: name, valuesFiles, overrides }];
    write(
      `addons/${name}/addon.yaml`,
      resource('Addon', { name }, { clusterSelector: {}, sequence: 'standard', helmCharts }),
    );
    write(`addons/${name}/values.yaml`, { level: 'info' });
    for (const { metadata } of clusters)
      write(`addons/${name}/clusters/${metadata.name}.yaml`, { site: metadata.name });
  }
}

/** Times the syncs in this process, as `serve` runs them. Returns the first, and the median of five later ones. */
const timeSyncs = (chart) =>
  inTemporaryFolder(async (folder) => {
    const root = join(folder, 'repository');
    const write = (path, value) => {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), stringify(value));
    };
    const git = execa({ cwd: root, env: { GIT_CONFIG_GLOBAL: '/dev/null' } });
    writeRepository(write, chart);
    cpSync('bench/chart', join(root, 'charts/agent'), { recursive: true });
    await git`git init`;
    const server = await serveRepository(root);
    const store = SqliteStore.open(join(folder, 'state'), systemClock);
    const env = { PATH: process.env.PATH, SLUICE_HELM: programs.helm };
    const runtime = {
      actor: 'bench',
      store,
      clock: systemClock,
      kinds: changeKinds,
      kubeconfigPaths: [],
      scratch: folder,
      env,
      signal,
    };
    async function commitAndSync(expected) {
      await git`git add --all`;
      await git`git -c user.name=bench -c user.email=bench@example.com commit --message=edit`;
      let report;
      const ms = await timed(async () => (report = await syncNow(runtime, 'platform')));
      if (report.status.applied?.summary !== expected) throw new Error(JSON.stringify(report));
      return ms;
    }
    try {
      await applyResources(runtime, [
        resource('Source', { name: 'platform' }, { git: { url: server.url }, recursive: true }),
      ]);
      const first = await commitAndSync('103 created');
      const later = [];
      for (const name of addonNames.slice(0, 5)) {
        write(`addons/${name}/values.yaml`, { level: 'debug' });
        later.push(await commitAndSync('1 configured, 102 unchanged'));
      }
      return [first, median(later)];
    } finally {
      await Promise.all([server.close(), store.close()]);
    }
  });

for (const [where, chart] of [
  ['a Helm repository', await serveChart()],
  ['the Git repository', { path: '../../charts/agent' }],
]) {
  const [first, later] = await timeSyncs(chart);
  reportAtLeast(
    5,
    first / later,
    `With charts in ${where}: ${seconds(first)} at first, ${seconds(later)} for one addon`,
  );
}
