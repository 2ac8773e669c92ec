// The API of a standby on 10,000 clusters with 22 addons, one of which is rolling out, against one reading of the
// whole store by `sluice tree`. Exits with 1 if any route is not 20 times as fast.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import Database from 'libsql';

const least = 20;
const [clusterCount, addonCount, repeats] = [10_000, 22, 9];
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
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const resource = (kind, metadata, spec) => ({ apiVersion: 'sluice.dev/v1alpha1', kind, metadata, spec });
const apply = (items) => sluice('apply -f -', { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });

function addon(index, version) {
  const name = `addon-${index}`;
  const inline = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { version } };
  return resource('Addon', { name }, { clusterSelector: {}, sequence: 'standard', manifests: [{ inline }] });
}

/** No cluster exists, so what a controller would have stored on delivering the first revisions is written directly. */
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
  const stage = (name, fields) => ({ name, selector: { matchLabels: { environment: name } }, ...fields });
  const stages = [stage('dev', { soak: '1h' }), stage('int', { soak: '1h' }), { name: 'ope', maxConcurrency: '5%' }];
  await apply([
    resource('MaintenancePolicy', { name: 'nights' }, { windows: [{}] }),
    resource('Sequence', { name: 'standard' }, { stages }),
    ...times(clusterCount, (index) => {
      const metadata = { name: `cluster-${index}`, labels: { environment: ['dev', 'int'][index % 10] ?? 'ope' } };
      return resource('Cluster', metadata, { connection: { context: metadata.name }, maintenancePolicy: 'nights' });
    }),
    ...times(addonCount, (index) => addon(index, '1')),
  ]);
  finishEverything();
  await apply([addon(0, '2')]);
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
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

  console.log(`${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}`);
  console.log(`sluice tree, from the store: ${Math.round(whole)} ms`);
  console.log(
    `first forecast: ${Math.round(await forecasting)} ms, holding up others by ${Math.round(longestStall)} ms`,
  );
  for (const path of paths) {
    const runs = [];
    while (runs.length < repeats) runs.push(await timed(() => get(`api/v1/${path}`)));
    const median = runs.sort((a, b) => a - b)[repeats >> 1];
    console.log(`${path}: ${Math.round(median)} ms, ${Math.round(whole / median)} times as fast (least ${least})`);
    if (whole / median < least) process.exitCode = 1;
  }
  console.log(
    `server's memory: ${Math.round((await execa('ps', ['-o', 'rss=', '-p', String(server.pid)])).stdout / 1024)} MiB`,
  );
} finally {
  server?.kill();
  await server;
  lock.close();
  rmSync(state, { recursive: true, force: true });
}
