import { setTimeout as sleep } from 'node:timers/promises';
import { mebibytes, median, reportAtMost, seconds, timed, times } from '../measure.js';
import { chartAddon, hubApi, manifestAddon, sizeFrom } from './fleet.js';

export const clusterCount = sizeFrom('SLUICE_BENCH_CLUSTERS', 2000);
const addons = times(sizeFrom('SLUICE_BENCH_ADDONS', 1), (index) => `addon-${index}`);
const usesHelm = process.env.SLUICE_BENCH_HELM !== undefined;

/** Only a chart needs the sandbox's cluster that has controllers and nodes. */
export const context = usesHelm ? 'dev-1' : 'management';

const switchCount = 5;

/** Returns the times from the edit of a Cluster until the hub has stored it, and until the addon's ConfigMap is gone. */
async function timeKillSwitch({ hub, proxy }, cluster) {
  const body = { metadata: { annotations: { 'addons.sluice.dev/enable-switched': 'false' } } };
  const edit = { body, contentType: 'application/merge-patch+json', timeoutMs: 60_000 };
  const [deletedMs, storedMs] = await Promise.all([
    timed(() => proxy.untilDeleted(cluster, '/configmaps/switched')),
    timed(() => hub.client.call('PATCH', `${hubApi}/clusters/${cluster}`, edit)),
  ]);
  return { deletedMs, storedMs };
}

/** Times a kill switch on each of the clusters, as the rollout reaches 30%, 40% and so on of the fleet. */
async function timeKillSwitchesDuring(fleet, clusters, isOver) {
  const done = async () => Object.values(await fleet.proxy.counts()).reduce((sum, each) => sum + each.created, 0);
  const samples = [];
  for (const [index, cluster] of clusters.entries()) {
    const due = (0.3 + 0.1 * index) * addons.length * fleet.clusters.length;
    const isDue = async () => isOver() || (await done()) >= due;
    await fleet.until('the rollout to advance', isDue, { intervalMs: 250, timeoutMs: 3_600_000 });
    if (!isOver()) samples.push(await timeKillSwitch(fleet, cluster));
  }
  return samples;
}

/**
 * Takes the addons through three stages to every cluster. Returns what each replica has used since its start, and the
 * times of kill switches during the rollout and after it.
 */
export async function measureRollout(fleet) {
  const switched = fleet.clusters.slice(0, 2 * switchCount);
  const clusterSelector = { matchExpressions: [{ key: 'switched', operator: 'Exists' }] };
  for (const name of switched) {
    const body = { metadata: { labels: { switched: 'true' } } };
    const edit = { body, contentType: 'application/merge-patch+json', query: { fieldManager: 'sluice' } };
    await fleet.hub.client.call('PATCH', `${hubApi}/clusters/${name}`, edit);
  }
  await fleet.apply([manifestAddon('switched', 'info', { clusterSelector })]);
  await fleet.untilDelivered(['switched'], { level: 'info', clusterCount: switched.length });

  await fleet.apply(addons.map((name) => (usesHelm ? chartAddon : manifestAddon)(name, 'info')));
  let isOver = false;
  const [wallMs, busy] = await Promise.all([
    timed(() => fleet.untilDelivered(addons, { level: 'info' })).finally(() => {
      isOver = true;
    }),
    timeKillSwitchesDuring(fleet, switched.slice(0, switchCount), () => isOver),
  ]);
  const counts = await fleet.proxy.counts();
  const none = { requests: 0, sockets: 0, mostSockets: 0, handshakes: 0, watched: [] };
  const replicas = fleet.replicas.map((each) => ({ name: each.name, ...each.usage(), ...none, ...counts[each.name] }));
  const watched = new Set(replicas.flatMap((each) => each.watched)).size;
  console.log(`       ${fleet.clusters.length} clusters, ${watched} watched: the rollout took ${seconds(wallMs)}`);
  for (const each of replicas) console.log(`       ${describe(each)}`);

  // What follows a rollout, such as marking the clusters as onboarded, must be over.
  await fleet.until('the replicas to be idle', () => isIdle(fleet), { timeoutMs: 600_000 });
  const idle = [];
  for (const cluster of switched.slice(switchCount)) {
    idle.push(await timeKillSwitch(fleet, cluster));
    await sleep(500);
  }
  return { replicas, killSwitches: { busy, idle } };
}

async function isIdle({ replicas }) {
  const cpuMs = () => replicas.reduce((sum, each) => sum + each.usage().cpuMs, 0);
  const before = cpuMs();
  await sleep(1000);
  return cpuMs() - before < 300;
}

const describe = ({ name, cpuMs, peakBytes, requests, sockets, mostSockets, handshakes }) =>
  `${name}: ${seconds(cpuMs)} of CPU, ${mebibytes(peakBytes)}, ${requests} requests, ${handshakes} TLS handshakes, ${sockets} sockets (${mostSockets} at most)`;

export function reportKillSwitches(title, { busy, idle }) {
  const medianOf = (samples, key) => Math.round(median(samples.map((each) => each[key])));
  const times = (samples) => `${medianOf(samples, 'deletedMs')} ms (stored after ${medianOf(samples, 'storedMs')})`;
  const line = `a kill switch ${title}, median of ${busy.length}: ${times(busy)} during the rollout, ${times(idle)} when idle`;
  reportAtMost(2, medianOf(busy, 'deletedMs') / medianOf(idle, 'deletedMs'), line);
}
