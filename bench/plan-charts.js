// Compares `plan` for 80 clusters with `helm template` of the same releases, cluster by cluster. The clusters are one
// real API server under 80 names, each with its own TLS connections. By default the values of 22 small addons are
// edited. SLUICE_BENCH_UPGRADE=OLD.tgz,NEW.tgz measures the upgrade of one chart instead.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withManyClusters } from './support/many-clusters.js';
import { median, reportAtLeast, seconds, timed } from './support/measure.js';
import { addonNames, clustersOf, listOf, resource } from './support/resources.js';
import { withSandbox } from './support/sandbox.js';

const clusters = clustersOf(80);
const names = clusters.map(({ metadata }) => metadata.name);
const [oldChart, newChart] = process.env.SLUICE_BENCH_UPGRADE?.split(',') ?? [];
const releases = newChart ? ['large'] : addonNames;
const before = { path: oldChart ?? 'bench/chart', values: {} };
const after = newChart ? { path: newChart, values: {} } : { ...before, values: { level: 'debug' } };

const addonsOf = (chart) =>
  releases.map((name) =>
    resource(
      'Addon',
      { name },
      { clusterSelector: {}, helmCharts: [{ ...chart, releaseName: name, releaseNamespace: name }] },
    ),
  );

await withSandbox(1, ({ folder, paths, helm, runner, sluice }) =>
  withManyClusters(paths.kubeconfig, names, async ({ direct, proxied }) => {
    const withFiles = (line, items, env) => sluice(`${line} -f -`, { input: listOf(items), env });
    // One cluster gets the releases. All 80 then find them in place, and adopt them without a write.
    const first = { KUBECONFIG: direct, SLUICE_STATE: join(folder, 'first') };
    await withFiles('run', [clusters[0], ...addonsOf(before)], first);
    await withFiles('run', [...clusters, ...addonsOf(before)], { KUBECONFIG: proxied });

    const plan = async () => {
      const { stdout, durationMs } = await withFiles('plan -o json', addonsOf(after), { KUBECONFIG: direct });
      const { differences, findings } = JSON.parse(stdout);
      const compared = differences.flatMap(({ clusters, diff }) => (diff ? clusters : []));
      if (compared.length !== names.length * releases.length || findings.some(({ code }) => code === 'NotCompared'))
        throw new Error(`the plan has not compared every release: ${JSON.stringify(findings)}`);
      return durationMs;
    };
    const ours = median([await plan(), await plan(), await plan()]);

    const valuesFile = join(folder, 'values.json');
    writeFileSync(valuesFile, JSON.stringify(after.values));
    const template = runner(helm, 'template', `--values=${valuesFile}`, '--kube-version=1.34.3');
    const theirs = await timed(async () => {
      for (const _ of names)
        for (const name of releases) await template(`${name} ${after.path} --namespace=${name}`, { stdout: 'ignore' });
    });
    const work = `${releases.length} releases on ${names.length} clusters`;
    reportAtLeast(5, theirs / ours, `${work}: helm template ${seconds(theirs)}, sluice plan ${seconds(ours)}`);
  }),
);
