// Compares Sluice with helmfile for 22 addons on real control planes, with the same helm, chart, concurrency and
// waiting.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findOrInstall } from '../src/sandbox/programs/install.ts';
import { toYaml } from '../src/yaml/index.ts';
import { helmfilePackage } from '../test/support/inputs/helmfile-package.js';
import { median, report, reportAtLeast, seconds } from './support/measure.js';
import { addonNames, addonOf, listOf } from './support/resources.js';
import { withSandbox } from './support/sandbox.js';

const concurrency = 8;

/** Each fleet has a test of what `kubectl get` lists, which holds for one object of each addon that is in place. */
const usual = {
  clusterCount: 6,
  chart: 'bench/chart',
  kind: 'deployments',
  isInPlace: ({ status }) => status.availableReplicas === 1,
};
/** With so little to do, the time that a program takes to start counts most. */
const smallest = {
  clusterCount: 3,
  chart: 'bench/one-object-chart',
  kind: 'configmaps',
  isInPlace: ({ data }) => data?.level === 'info',
};

async function helmfileOn({ folder, clusters, helm, runner }, chart) {
  const installOptions = { env: process.env, signal: new AbortController().signal, onProgress() {} };
  const { helmfile } = await findOrInstall(helmfilePackage, undefined, installOptions);
  const releases = addonNames.flatMap((name) =>
    clusters.map((kubeContext) => ({ name, namespace: name, kubeContext, chart: resolve(chart) })),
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

function sluiceOn({ paths, sluice }, chart) {
  const input = listOf(addonNames.map((name) => addonOf(name, { chart })));
  return {
    sync: () => sluice(`run -f ${paths.clusters} -f - --parallel=${concurrency}`, { input }),
    status: () => sluice('status'),
  };
}

/** Each tool gets new clusters, so that neither works on what the other has left. */
const measure = (toolOn, { clusterCount, chart, kind, isInPlace }) =>
  withSandbox(clusterCount, async (sandbox) => {
    const { sync, status } = await toolOn(sandbox, chart);
    const first = (await sync()).durationMs;
    for (const cluster of sandbox.clusters) {
      const { stdout } = await sandbox.kubectl(`--context=${cluster} get ${kind} -A -o json`);
      const available = JSON.parse(stdout).items.filter(isInPlace);
      if (available.length !== addonNames.length) throw new Error(`${cluster} has ${available.length} addons`);
    }
    const before = sandbox.writes();
    const again = (await sync()).durationMs;
    const writes = sandbox.writes() - before;
    const readings = [await status(), await status(), await status()];
    return { first, again, writes, status: median(readings.map(({ durationMs }) => durationMs)) };
  });

/** Measures both tools, and returns a function that reports one piece of work. */
async function compareOn(fleet) {
  const [theirs, ours] = [await measure(helmfileOn, fleet), await measure(sluiceOn, fleet)];
  report(`writes for the same input again: helmfile ${theirs.writes}, sluice ${ours.writes} (none)`, ours.writes === 0);
  return (least, key, work) =>
    reportAtLeast(
      least,
      theirs[key] / ours[key],
      `${work}: helmfile ${seconds(theirs[key])}, sluice ${seconds(ours[key])}`,
    );
}

const compare = await compareOn(usual);
compare(2, 'first', 'first install');
compare(25, 'again', 'the same input again');
compare(20, 'status', 'fleet status');
const compareSmallest = await compareOn(smallest);
compareSmallest(25, 'again', 'the same input again, with 3 clusters of one-object charts');
