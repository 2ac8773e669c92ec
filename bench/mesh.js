// Measures how a whole mesh migration grows with its number of fleets. The store on disk, the controller and the migration's
// rules are real. The clusters and the clock are simulated, so the time is Sluice's own work.
import { rolloutType } from '../src/model/resources/rollout.ts';
import { SqliteStore } from '../src/store/sqlite/store.ts';
import { SimulatedMesh, simulatedMeshKind } from '../test/support/simulation/mesh.ts';
import { absentReferee } from '../test/support/simulation/referee/absent.ts';
import { Simulation, secret } from '../test/support/simulation/simulation.ts';
import { inTemporaryFolder, median, reportAtMost, seconds, timed, times } from './support/measure.js';
import { resource } from './support/resources.js';

const [few, many] = [15, 150];
const clustersPerFleet = 2;
const repeats = 3;
const orders = ['early', 'default', 'late'];

/** The two ways to start fleets. Scheduled fleets wait for each other: first for all prechecks, then by their order. */
const starts = {
  'all at once': (fleets) => ({ fleets: fleets.map((name) => ({ name, strategy: 'Automatic' })) }),
  'scheduled in three groups': () => ({ scheduled: true, notice: { from: 'Now', fleet: '1h', cluster: '10m' } }),
};

/** A cluster whose restarts take a time of its own. Fleets in lockstep would hide what each event costs. */
class UnevenMesh extends SimulatedMesh {
  constructor(extraMs) {
    super(['web']);
    this.extraMs = extraMs;
  }

  send(action, clock) {
    super.send(action, { now: () => clock.now() + this.extraMs, at: (...args) => clock.at(...args) });
  }
}

function resourcesOf(simulation, fleets, start) {
  const clusterOf = (fleet, index) => {
    simulation.clusters.set(`${fleet}-${index}`, new UnevenMesh(simulation.clusters.size * 100));
    return simulation.cluster(`${fleet}-${index}`, { fleet, labels: { 'sluice.dev/order': orders[index] } });
  };
  const route = { clusterSelector: {}, from: { revision: 'old' }, to: { revision: 'new' }, finalizeAfter: '1h' };
  return [
    ...fleets.flatMap((name, index) => [
      resource('Fleet', { name, labels: { 'sluice.dev/order': orders[index % orders.length] } }, {}),
      ...times(clustersPerFleet, (member) => clusterOf(name, member)),
    ]),
    secret('slack', 'http://127.0.0.1/'),
    resource('Notifier', { name: 'team' }, { slack: { urlFrom: { name: 'slack', key: 'value' } } }),
    resource('MeshMigration', { name: 'istio' }, { ...route, ...start(fleets) }),
  ];
}

/** Returns the time from `apply` until every fleet is finalized, and that of a `status` that forecasts all of it. */
const migrate = (fleetCount, start) => inTemporaryFolder((folder) => migrateIn(folder, fleetCount, start));

async function migrateIn(folder, fleetCount, start) {
  const simulation = new Simulation({ parallel: 16, sender: { send: async () => {}, problemOf: async () => {} } });
  await simulation.store.close();
  simulation.store = simulation.runtime.store = SqliteStore.open(folder, simulation.clock);
  simulation.referee = absentReferee();
  simulation.kind = simulatedMeshKind(simulation);
  simulation.runtime.kinds = [simulation.kind];
  const fleets = times(fleetCount, (index) => `fleet-${index}`);
  const applying = await timed(() => simulation.apply(...resourcesOf(simulation, fleets, start)));
  const status = await timed(async () => {
    const { rollouts } = await simulation.status();
    const forecast = rollouts.filter(({ stages }) => stages.some(({ pass, end }) => pass === 'finalize' && end)).length;
    if (forecast !== fleetCount) throw new Error(`status gives an end for ${forecast} fleets`);
  });
  const migration = applying + (await timed(() => simulation.run('7h')));
  const finalized = (await simulation.store.list(rolloutType)).filter(({ status }) => status.state === 'Done').length;
  const moved = [...simulation.clusters.values()].filter(({ apps }) => apps.web.revision === 'new').length;
  if (finalized !== fleetCount || moved !== fleetCount * clustersPerFleet)
    throw new Error(`the migration ended with ${finalized} fleets finalized and ${moved} clusters moved`);
  await simulation.close();
  return { migration, status };
}

for (const [name, start] of Object.entries(starts)) {
  // Without this run, compiling the code would count against the small migration and flatter the ratio.
  await migrate(few * 2, start);
  const pairs = [];
  for (let round = 0; round < repeats; round++) pairs.push([await migrate(few, start), await migrate(many, start)]);
  for (const work of ['migration', 'status']) {
    const [small, large] = [0, 1].map((side) => median(pairs.map((pair) => pair[side][work])));
    const line = `${work}, ${name}: ${seconds(small)} for ${few} fleets, ${seconds(large)} for ${many}`;
    reportAtMost(12, large / small, line);
  }
}
