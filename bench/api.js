// Compares a standby's API with one reading of the whole store by `sluice tree`, on 10,000 clusters with 22 addons, one
// of which is rolling out.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import Database from 'libsql';
import { mebibytes, median, reportAtLeast, residentBytes, timed, times } from './support/measure.js';
import { addonCount, clustersOf, listOf, resource, stage } from './support/resources.js';

const [clusterCount, repeats] = [10_000, 9];
const paths = [
  'attention',
  'fleets',
  'clusters',
  'clusters?selector=environment=ope&health=Healthy',
  'clusters/cluster-7/why',
  'clusters/cluster-7/addons',
  'addons',
  'rollouts',
  'changes/addon/addon-0/stages/ope/clusters',
  'status',
  'timetable',
  'audit',
];

const state = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
const sluice = (line, options) =>
  execa(process.execPath, ['dist/sluice.js', ...line.split(' '), `--state=${state}`], options);
const apply = (items) => sluice('apply -f -', { input: listOf(items) });

function addon(index, version) {
  const name = `addon-${index}`;
  const inline = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { version } };
  return resource('Addon', { name }, { clusterSelector: {}, sequence: 'standard', manifests: [{ inline }] });
}

/**
 * Marks the first revisions as delivered. No cluster exists, so this writes to the database what a controller would
 * have stored.
 */
function finishEverything() {
  const database = new Database(join(state, 'state.db'));
  let version = database.prepare('SELECT max(version) AS latest FROM resources').get().latest;
  const insert = database.prepare('INSERT OR REPLACE INTO resources VALUES (?, ?, ?, 0, ?)');
  const put = ({ metadata, ...rest }) => {
    const assigned = { uid: metadata.name, generation: 1, ...metadata, resourceVersion: String(++version) };
    insert.run(rest.kind, metadata.name, version, JSON.stringify({ ...rest, metadata: assigned }));
  };
  const list = (kind) =>
    database
      .prepare('SELECT body FROM resources WHERE kind = ?')
      .all(kind)
      .map(({ body }) => JSON.parse(body));
  const period = { start: '2020-01-01T00:00:00.000Z', end: '2020-01-01T00:10:00.000Z' };
  const work = { ...period, progress: 'Finished', slot: false, safePoint: true, health: 'Healthy' };
  const status = { state: 'Done', wanted: { revision: 1, pass: 0, intent: 'Deliver', attempt: 0 }, applied: 1, work };
  const stages = ['dev', 'int', 'ope'].map((name) => ({ name, pass: 'deliver', state: 'Done', ...period }));
  database.transaction(() => {
    const clusters = list('Cluster');
    for (const cluster of clusters) put({ ...cluster, status: { identity: cluster.metadata.name, onboarded: true } });
    for (const rollout of list('Rollout')) {
      put({ ...rollout, status: { state: 'Done', stages } });
      const { change } = rollout.spec;
      for (const { name: cluster } of clusters.map(({ metadata }) => metadata))
        put({ ...resource('Delivery', { name: `${change}-${cluster}` }, { change, cluster }), status });
    }
  })();
  database.close();
}

async function fill() {
  const stages = [stage('dev', { soak: '1h' }), stage('int', { soak: '1h' }), { name: 'ope', maxConcurrency: '5%' }];
  await apply([
    resource('MaintenancePolicy', { name: 'nights' }, { windows: [{}] }),
    resource('Sequence', { name: 'standard' }, { stages }),
    ...clustersOf(clusterCount, () => ({ maintenancePolicy: 'nights' })),
    ...times(addonCount, (index) => addon(index, '1')),
  ]);
  finishEverything();
  await apply([addon(0, '2')]);
}

let server;
const lock = new Database(join(state, 'state.db.lock'));
try {
  await fill();
  const whole = await timed(() => sluice('tree'));
  lock.exec('BEGIN EXCLUSIVE');
  server = sluice('serve --listen=127.0.0.1:0', { reject: false });
  const { url } = JSON.parse((await once(createInterface({ input: server.stderr }), 'line'))[0]);
  const headers = { authorization: `Bearer ${readFileSync(join(state, 'operator.token'), 'utf8').trim()}` };
  const get = async (path) => {
    const response = await fetch(`${url}/${path}`, { headers });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  };

  let [report, longestStall] = [undefined, 0];
  const forecasting = timed(async () => {
    report = await get('api/v1/status?change=addon/addon-0');
  });
  for (; !report; await sleep(20)) longestStall = Math.max(longestStall, await timed(() => get('healthz')));
  if (!report.rollouts[0].stages.at(-1).end) throw new Error('the forecast has no end');

  console.log(`sluice tree, from the store: ${Math.round(whole)} ms`);
  console.log(
    `first forecast: ${Math.round(await forecasting)} ms, holding up others by ${Math.round(longestStall)} ms`,
  );
  for (const path of paths) {
    const runs = [];
    while (runs.length < repeats) runs.push(await timed(() => get(`api/v1/${path}`)));
    reportAtLeast(20, whole / median(runs), `${path}, in ${Math.round(median(runs))} ms`);
  }
  console.log(`server's memory: ${mebibytes(await residentBytes(server.pid))}`);
} finally {
  server?.kill();
  await server;
  lock.close();
  rmSync(state, { recursive: true, force: true });
}
