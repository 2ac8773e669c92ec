// Measures what one real cluster with 22 addons costs `sluice serve`, and what the server does for six such clusters in
// ten idle minutes.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Database } from '../src/store/sqlite/database.ts';
import { mebibytes, report } from './support/measure.js';
import { addonCount, addonNames, addonOf, listOf, resource } from './support/resources.js';
import { withSandbox } from './support/sandbox.js';

const [clusterCount, firstCount, idleMinutes] = [6, 2, 10];

/** Writes a wrapper for helm that logs each run. */
function countingHelm({ folder, helm }) {
  const [program, log] = [join(folder, 'counting-helm'), join(folder, 'helm-runs')];
  writeFileSync(program, `#!/bin/sh\nprintf . >> '${log}'\nexec '${helm}' "$@"\n`, { mode: 0o700 });
  return { program, runs: () => readFileSync(log).length };
}

function storeWrites({ folder }) {
  const database = new Database(join(folder, 'state.db'), { busyTimeoutMs: 15_000 });
  const { writes } = database.first('SELECT max(version) + (SELECT max(id) FROM audit) AS writes FROM resources');
  database.close();
  return writes;
}

async function deliverTo(clusters, { sluice }) {
  const members = clusters.map((name) => resource('Cluster', { name }, { connection: { context: name } }));
  await sluice('apply -f -', { input: listOf([...members, ...addonNames.map((name) => addonOf(name))]) });
  for (;;) {
    await sleep(2000);
    const { items } = JSON.parse((await sluice('get deliveries -o json')).stdout);
    const states = items.map(({ status }) => status?.state);
    if (states.includes('Failed')) throw new Error('an addon has failed');
    if (states.filter((state) => state === 'Done').length === clusters.length * addonCount) return;
  }
}

/** An unused connection closes within this time. */
const quietMs = 70_000;

await withSandbox(clusterCount, async (sandbox) => {
  const helm = countingHelm(sandbox);
  const node = sandbox.runner(process.execPath, '--expose-gc', '--import=./bench/support/probe.js', 'dist/sluice.js');
  const server = node('serve --listen=127.0.0.1:0', { ipc: true, reject: false, env: { SLUICE_HELM: helm.program } });
  const sample = async () => {
    server.send('sample');
    const [own] = await once(server, 'message');
    return { ...own, helmRuns: helm.runs(), clusterWrites: sandbox.writes(), storeWrites: storeWrites(sandbox) };
  };
  try {
    await deliverTo(sandbox.clusters.slice(0, firstCount), sandbox);
    await sleep(quietMs);
    const few = await sample();
    await deliverTo(sandbox.clusters, sandbox);
    const installed = await sample();
    await sleep(quietMs);
    const all = await sample();
    await sleep(idleMinutes * 60_000);
    const end = await sample();

    const added = (key, after = all) => (after[key] - few[key]) / (clusterCount - firstCount);
    const idle = (key) => end[key] - all[key];
    const perMinute = (key) => (idle(key) / clusterCount / idleMinutes).toFixed(1);
    const megabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
    console.log(
      `one cluster, to install: ${Math.round(added('requests', installed))} requests, ${added('helmRuns')} runs of helm`,
    );
    console.log(`one cluster, to hold: ${added('connections')} connections, ${megabytes(added('live'))} live`);
    console.log(
      `one cluster, in an idle minute: ${perMinute('requests')} requests, at most ${perMinute('cpuMs')} ms of CPU`,
    );
    const none = (key, what) => report(`${what} in ${idleMinutes} idle minutes: ${idle(key)} (none)`, idle(key) === 0);
    none('clusterWrites', 'writes to clusters');
    none('storeWrites', 'writes to the store');
    none('helmRuns', 'runs of helm');
    const memory = ({ live, resident }) => `${megabytes(live)} live and ${mebibytes(resident)} resident`;
    report(
      `memory: from ${memory(all)} to ${memory(end)} (at most 5% more)`,
      end.live <= 1.05 * all.live && end.resident <= 1.05 * all.resident,
    );
  } finally {
    server.kill();
    await server;
  }
});
