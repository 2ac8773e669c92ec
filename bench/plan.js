// How `plan --offline` grows from 1,000 to 10,000 clusters. Exits with 1 past 12 times.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { stringify } from 'yaml';

const limit = 12;
const repeats = 3;
const zones = ['Europe/Paris', 'America/Santiago', 'Asia/Tokyo'];

const resource = (kind, metadata, spec) => ({ apiVersion: 'sluice.dev/v1alpha1', kind, metadata, spec });

function fleetOf(size) {
  const stage = (name, fields) => ({ name, selector: { matchLabels: { environment: name } }, ...fields });
  const chart = { repositoryURL: 'https://charts.example.com', chartName: 'policy', chartVersion: '1.0.0' };
  return [
    ...zones.map((timeZone, index) =>
      resource('MaintenancePolicy', { name: `nights-${index}` }, { timeZone, windows: [{ recurrence: 'FREQ=DAILY' }] }),
    ),
    resource(
      'Sequence',
      { name: 'standard' },
      {
        // A fixed concurrency makes the rollout itself ten times as long, which is the harder case.
        stages: [
          stage('dev', { soak: '1h' }),
          stage('int', { soak: '2bd', maxConcurrency: '25%' }),
          { name: 'ope', approval: true, maxConcurrency: 10 },
        ],
      },
    ),
    resource(
      'Addon',
      { name: 'policy' },
      {
        clusterSelector: {},
        sequence: 'standard',
        helmCharts: [{ ...chart, releaseName: 'policy', releaseNamespace: 'policy' }],
      },
    ),
    ...Array.from({ length: size }, (_, index) => {
      const metadata = { name: `cluster-${index}`, labels: { environment: ['dev', 'int'][index % 10] ?? 'ope' } };
      return resource('Cluster', metadata, {
        connection: { context: metadata.name },
        maintenancePolicy: `nights-${index % zones.length}`,
      });
    }),
  ];
}

function secondsFor(size, folder) {
  writeFileSync(
    join(folder, 'fleet.yaml'),
    fleetOf(size)
      .map((each) => stringify(each))
      .join('---\n'),
  );
  const args = [
    'plan',
    '--offline',
    '--now=2027-03-01T09:00:00Z',
    '--assume=10m',
    '--output=json',
    `--state=${folder}/none`,
    `--filename=${folder}/fleet.yaml`,
  ];
  const runs = Array.from({ length: repeats }, () => execaSync(process.execPath, ['dist/sluice.js', ...args]));
  const clusters = JSON.parse(runs[0].stdout).rollouts[0].stages.flatMap((each) => each.clusters);
  if (clusters.filter(({ end }) => end).length !== size) throw new Error('the plan lacks a time for some cluster');
  return Math.min(...runs.map(({ durationMs }) => durationMs)) / 1000;
}

const folder = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
try {
  const [small, large] = [1000, 10_000].map((size) => secondsFor(size, folder));
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, best of ${repeats}`);
  console.log(
    `plan --offline: ${small.toFixed(1)} s for 1,000 clusters, ${large.toFixed(1)} s for 10,000: ${(large / small).toFixed(1)} times (limit ${limit})`,
  );
  process.exitCode = large / small <= limit ? 0 : 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
