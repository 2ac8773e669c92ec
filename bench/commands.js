// Compares `sluice --help`, and `sluice status` for 80 clusters with 22 addons, with a Node that does nothing.
import { spawnSync } from 'node:child_process';
import { inTemporaryFolder, median, reportAtMost, times } from './support/measure.js';
import { addonCount, addonNames, addonOf, clustersOf, resource } from './support/resources.js';
import { SimulatedFleet } from './support/simulated-fleet.js';

const repeats = 21;

/**
 * Runs Node with an empty environment, because NODE_EXTRA_CA_CERTS alone would make the idle Node three times as slow.
 */
function run(args) {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { env: {}, encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  return { ms: performance.now() - start, stdout };
}

/** The command and the idle Node take turns, so that both meet the same noise. */
function compare(work, args) {
  const pairs = times(repeats, () => [run(['-e', '0']).ms, run(['dist/sluice.js', ...args]).ms]);
  const [idle, ours] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  return [ours / idle, `${work}: ${Math.round(ours)} ms, node -e 0 ${Math.round(idle)} ms`];
}

reportAtMost(3, ...compare('sluice --help', ['--help']));
await inTemporaryFolder(async (folder) => {
  const fleet = new SimulatedFleet(folder);
  await fleet.rollOut(80);
  await fleet.controller.stop();
  const status = ['status', `--state=${folder}`];
  const { rollouts } = JSON.parse(run(['dist/sluice.js', ...status, '--output=json']).stdout);
  const listed = rollouts.flatMap(({ stages }) => stages.flatMap(({ clusters }) => clusters)).length;
  if (listed !== 80 * addonCount) throw new Error(`status lists ${listed} deliveries`);
  reportAtMost(8, ...compare('sluice status', status));

  // This status needs a forecast, and the libraries for calendars and CEL.
  await fleet.apply([
    resource('MaintenancePolicy', { name: 'nights' }, { timeZone: 'Europe/Paris', windows: [{}] }),
    ...clustersOf(80, () => ({ maintenancePolicy: 'nights' })),
    addonOf(addonNames[0], { sequence: 'standard', clusterSelector: { cel: 'cluster.name.matches("^cluster-")' } }),
  ]);
  await fleet.close();
  const [ratio, line] = compare('sluice status, with a revision ahead', status);
  console.log(`${line}: ${ratio.toFixed(1)} times`);
});
