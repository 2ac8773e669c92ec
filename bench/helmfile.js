// Compares Sluice with helmfile for 22 addons on 6 real control planes, with the same helm, chart, concurrency and
// waiting.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findOrInstall } from '../src/sandbox/programs/install.ts';
import { toYaml } from '../src/yaml/index.ts';
import { median, report, reportAtLeast, seconds } from './support/measure.js';
import { addonNames, addonOf, listOf } from './support/resources.js';
import { withSandbox } from './support/sandbox.js';

const [clusterCount, concurrency] = [6, 8];

const helmfilePackage = {
  name: 'helmfile',
  programs: ['helmfile'],
  defaultVersion: '1.5.2',
  versionArgs: ['--version'],
  downloads(version, { os, arch }) {
    const release = `https://github.com/helmfile/helmfile/releases/download/v${version}/helmfile_${version}`;
    return [{ url: `${release}_${os}_${arch}.tar.gz`, checksumUrl: `${release}_checksums.txt`, isArchive: true }];
  },
};

async function helmfileOn({ folder, clusters, helm, runner }) {
  const installOptions = { env: process.env, signal: new AbortController().signal, onProgress() {} };
  const { helmfile } = await findOrInstall(helmfilePackage, undefined, installOptions);
  const releases = addonNames.flatMap((name) =>
    clusters.map((kubeContext) => ({ name, namespace: name, kubeContext, chart: resolve('bench/chart') })),
  );
  const file = join(folder, 'helmfile.yaml');
  writeFileSync(file, toYaml({ helmDefaults: { wait: true, createNamespace: true }, releases }));
  const run = runner(helmfile, `--file=${file}`, `--helm-binary=${helm}`);
  // helm caches each cluster's discovery in this folder, from one release to the next.
  const env = { KUBECACHEDIR: join(folder, 'cache') };
  return {
    sync: () => run(`sync --concurrency=${concurrency} --skip-deps`, { env }),
    status: () => run(`status --concurrency=${concurrency}`, { env }),
  };
}

function sluiceOn({ paths, sluice }) {
  const input = listOf(addonNames.map((name) => addonOf(name)));
  return {
    sync: () => sluice(`run -f ${paths.clusters} -f - --parallel=${concurrency}`, { input }),
    status: () => sluice('status'),
  };
}

/** Each tool gets new clusters, so that neither works on what the other has left. */
const measure = (toolOn) =>
  withSandbox(clusterCount, async (sandbox) => {
    const { sync, status } = await toolOn(sandbox);
    const first = (await sync()).durationMs;
    for (const cluster of sandbox.clusters) {
      const { stdout } = await sandbox.kubectl(`--context=${cluster} get deployments -A -o json`);
      const available = JSON.parse(stdout).items.filter(({ status }) => status.availableReplicas === 1);
      if (available.length !== addonNames.length) throw new Error(`${cluster} has ${available.length} addons`);
    }
    const before = sandbox.writes();
    const again = (await sync()).durationMs;
    const writes = sandbox.writes() - before;
    const readings = [await status(), await status(), await status()];
    return { first, again, writes, status: median(readings.map(({ durationMs }) => durationMs)) };
  });

const [theirs, ours] = [await measure(helmfileOn), await measure(sluiceOn)];
const compare = (least, key, work) =>
  reportAtLeast(
    least,
    theirs[key] / ours[key],
    `${work}: helmfile ${seconds(theirs[key])}, sluice ${seconds(ours[key])}`,
  );
compare(1.5, 'first', 'first install');
compare(20, 'again', 'the same input again');
report(`writes to clusters for that: helmfile ${theirs.writes}, sluice ${ours.writes} (none)`, ours.writes === 0);
compare(20, 'status', 'fleet status');
