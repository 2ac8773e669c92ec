// Measures how the time to load 22 addons, each with a values file for every cluster, grows from 80 clusters to 800.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { changeKinds } from '../src/changes/index.ts';
import { load } from '../src/load/load.ts';
import { fromDirectory } from '../src/sources/directory/directory.ts';
import { median, reportAtMost, seconds, timed, times } from './support/measure.js';

const addons = times(22, (index) => `addon-${index}`);

const addonOf = (name) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind: 'Addon',
  metadata: { name },
  spec: {
    clusterSelector: {},
    helmCharts: [
      {
        releaseName: name,
        releaseNamespace: name,
        repositoryURL: 'https://charts.example.com',
        chartName: name,
        chartVersion: '1.0.0',
        valuesFiles: [`clusters/\${{ cluster.name }}/${name}.yaml`],
      },
    ],
  },
});

async function measure(clusters) {
  const root = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  try {
    for (const name of addons) writeFileSync(join(root, `${name}.json`), JSON.stringify(addonOf(name)));
    for (const cluster of times(clusters, (index) => `cluster-${index}`)) {
      const values = times(20, (index) => `setting-${index}: a value for ${cluster}\n`).join('');
      mkdirSync(join(root, 'clusters', cluster), { recursive: true });
      for (const name of addons) writeFileSync(join(root, 'clusters', cluster, `${name}.yaml`), values);
    }
    const runs = [];
    for (let run = 0; run < 3; run++) {
      runs.push(
        await timed(async () => {
          const { problems } = await load(fromDirectory({ paths: [root], recursive: true }), { kinds: changeKinds });
          if (problems.length > 0) throw new Error(problems[0].message);
        }),
      );
    }
    return median(runs);
  } finally {
    rmSync(root, { recursive: true });
  }
}

const [small, large] = [await measure(80), await measure(800)];
reportAtMost(15, large / small, `Values files: ${seconds(small)} for 80 clusters, ${seconds(large)} for 800`);
