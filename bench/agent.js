// Installs an addon on real control planes, through an agent and over a direct connection, and reads the
// agent's memory. One server does both, in turns, so that the machine's load weighs on each alike.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { selfSignedCertificate } from '../src/sandbox/control-plane/certificate.ts';
import { mebibytes, median, report, seconds, times } from './support/measure.js';
import { addonOf, listOf, resource } from './support/resources.js';
import { withSandbox } from './support/sandbox.js';

const rounds = 9;

/** Resolves to the first line of a process's log that passes `test`. */
async function logged(lines, test) {
  for (;;) {
    const found = lines.all.findLast(test);
    if (found) return found;
    await once(lines.reader, 'line');
  }
}

function logOf(child) {
  const all = [];
  return { all, reader: createInterface(child.stderr).on('line', (line) => all.push(JSON.parse(line))) };
}

const peakBytes = (pid) => 1024 * Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

await withSandbox(2, async ({ folder, clusters: [direct, tunnelled], sluice, kubectl }) => {
  const file = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const clusterOf = (name, connection) => resource('Cluster', { name, labels: { name } }, { connection });
  const apply = (...items) => sluice('apply -f -', { input: listOf(items) });
  await apply(clusterOf(direct, { context: direct }), clusterOf(tunnelled, { agent: true }));
  const { cert, key } = await selfSignedCertificate('127.0.0.1');
  const tls = `--tls-cert-file=${file('tls.crt', cert)} --tls-key-file=${file('tls.key', key)}`;
  const running = [sluice(`serve --listen=127.0.0.1:0 ${tls}`, { reject: false })];
  try {
    const log = logOf(running[0]);
    const { url } = await logged(log, ({ msg }) => msg === 'listening');
    const token = file('token', (await sluice(`agent token ${tunnelled}`)).stdout);
    const flags = `--server=${url} --token-file=${token} --ca-file=${folder}/tls.crt --context=${tunnelled}`;
    const agent = sluice(`agent run ${flags}`, { reject: false });
    running.push(agent);
    await logged(logOf(agent), ({ msg }) => msg.startsWith('connected to'));

    const addonOn = (cluster, name) =>
      addonOf(`${name}-${cluster}`, { clusterSelector: { matchLabels: { name: cluster } } });
    /** Returns the time from the admission of the cluster until its addon is healthy, as the server logs them. */
    const install = async (cluster, round) => {
      const addon = addonOn(cluster, `round-${round}`);
      await apply(addon);
      const timeOf = async (action) =>
        Date.parse(
          (await logged(log, ({ msg, object }) => msg === action && object === `addon/${addon.metadata.name}`)).time,
        );
      return (await timeOf('ClusterDone')) - (await timeOf('ClusterStarted'));
    };
    const durations = { [direct]: [], [tunnelled]: [] };
    for (let round = 0; round < rounds; round++)
      for (const cluster of round % 2 ? [direct, tunnelled] : [tunnelled, direct])
        durations[cluster].push(await install(cluster, round));
    const [plain, through] = [median(durations[direct]), median(durations[tunnelled])];
    const ratio = through / plain;
    report(
      `an addon: direct ${seconds(plain)}, through an agent ${seconds(through)}: ${ratio.toFixed(2)} times (at most 1.3)`,
      ratio <= 1.3,
    );

    const many = times(22, (index) => addonOn(tunnelled, `many-${index}`));
    await apply(...many);
    for (const { metadata } of many)
      await logged(log, ({ msg, object }) => msg === 'ClusterDone' && object === `addon/${metadata.name}`);
    const { stdout } = await kubectl(`--context=${tunnelled} get deployments -A -o json`);
    const available = JSON.parse(stdout).items.filter(({ status }) => status.availableReplicas === 1);
    if (available.length !== rounds + many.length) throw new Error(`${tunnelled} has ${available.length} addons`);
    const peak = peakBytes(agent.pid);
    report(
      `the agent's peak resident memory, with 22 more at once: ${mebibytes(peak)} (under 100 MiB)`,
      peak < 100 * 2 ** 20,
    );
  } finally {
    for (const each of running) each.kill();
    await Promise.all(running);
  }
});
