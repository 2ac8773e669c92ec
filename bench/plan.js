// Measures how `plan --offline` grows from 1,000 to 10,000 clusters.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { stringify } from 'yaml';
import { inTemporaryFolder, reportAtMost, seconds } from './support/measure.js';
import { clustersOf, resource, stage } from './support/resources.js';

const repeats = 3;
const zones = ['Europe/Paris', 'America/Santiago', 'Asia/Tokyo'];

function fleetOf(size) {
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
    ...clustersOf(size, (index) => ({ maintenancePolicy: `nights-${index % zones.length}` })),
  ];
}

function timeFor(size, folder) {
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
  return Math.min(...runs.map(({ durationMs }) => durationMs));
}

const [small, large] = await inTemporaryFolder((folder) => [1000, 10_000].map((size) => timeFor(size, folder)));
reportAtMost(12, large / small, `plan --offline: ${seconds(small)} for 1,000 clusters, ${seconds(large)} for 10,000`);
