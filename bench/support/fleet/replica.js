import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import getPort from 'get-port';
import { parse } from 'yaml';
import { samplesIn, until } from '../measure.js';

export const leaseMs = 15_000;

/** Starts `sluice serve` on the hub, with the chart's limit on its heap. The proxy knows it by its name. */
export async function startReplica({ sandbox, hub, proxy }, name, flags = '') {
  const { serverMemory } = parse(readFileSync('deploy/sluice/values.yaml', 'utf8'));
  const [kubeconfig, log] = [join(hub.root, `${name}.kubeconfig`), join(hub.root, `${name}.log`)];
  writeFileSync(kubeconfig, proxy.kubeconfigFor(name));
  const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  const profile = process.env.SLUICE_BENCH_PROFILE;
  const nodeFlags = [
    `--max-old-space-size=${serverMemory * 0.75}`,
    ...(profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`] : []),
  ];
  const child = sandbox.runner(
    process.execPath,
    ...nodeFlags,
    'dist/sluice.js',
  )(`serve --hub=account --listen=${address} --lease-duration=${leaseMs / 1000}s${flags}`, {
    reject: false,
    stderr: { file: log },
    buffer: false,
    forceKillAfterDelay: 60_000,
    env: { KUBECONFIG: [hub.kubeconfig, kubeconfig].join(delimiter), SLUICE_STATE: join(hub.root, name) },
  });
  const get = (path) => fetch(`http://${address}${path}`).catch(() => undefined);
  let isKilled = false;
  const replica = {
    name,
    requireAlive() {
      if (isKilled || (child.exitCode === null && child.signalCode === null)) return;
      throw new Error(`${name} has exited:\n${readFileSync(log, 'utf8').slice(-2000)}`);
    },
    isLeader: async () => (await (await get('/readyz')).json()).role === 'leader',
    owned: async () => samplesIn(await (await get('/metrics')).text(), 'sluice_clusters_owned')[0]?.value,
    warnings: () => readFileSync(log, 'utf8').match(/^{"level":"(warn|error)".*/gm) ?? [],
    /** Returns the process's own CPU time, which leaves out helm's, and the most resident memory that it has had. */
    usage() {
      const fields = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1].split(' ');
      const peak = /^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1];
      return { cpuMs: 10 * (Number(fields[11]) + Number(fields[12])), peakBytes: 1024 * peak };
    },
    async end(signal) {
      isKilled = true;
      child.kill(signal);
      await child;
    },
  };
  await until(`${name} to listen`, async () => replica.requireAlive() ?? (await get('/readyz'))?.ok);
  return replica;
}
