// Runs the rollout of fleet.js with one replica and with four, and then kills a worker and the leader. It takes the
// same environment variables. A replica works on a cluster if the proxy has a watch of that replica open there.
import { withFleet } from './support/fleet/fleet.js';
import { leaseMs } from './support/fleet/replica.js';
import { clusterCount, context, measureRollout, reportKillSwitches } from './support/fleet/rollout.js';
import { mebibytes, report, seconds } from './support/measure.js';
import { withSandbox } from './support/sandbox.js';

const percent = (share) => `${Math.round(100 * share)}%`;

function reportShares([single], replicas) {
  const total = replicas.reduce((sum, { requests }) => sum + requests, 0);
  const shares = replicas.map(({ requests }) => requests / total);
  report(`shares of the requests: ${shares.map(percent).join(', ')} (at most 35%)`, Math.max(...shares) <= 0.35);
  const memory = replicas.map(({ peakBytes }) => peakBytes / single.peakBytes);
  report(
    `memory, beside ${mebibytes(single.peakBytes)} in one process: ${memory.map(percent).join(', ')} (at most 50%)`,
    Math.max(...memory) <= 0.5,
  );
}

/** Kills a replica, and times how long it takes until the others watch every cluster that it watched. */
async function reportKill(fleet, role, victim) {
  const orphans = (await fleet.proxy.counts())[victim.name]?.watched ?? [];
  const killedAt = performance.now();
  await victim.end('SIGKILL');
  if (orphans.length === 0) return report(`a killed ${role}: it worked on no cluster`, false);
  const left = new Set(orphans);
  let firstMs;
  const elapsed = () => performance.now() - killedAt;
  const isOver = async () => {
    const { [victim.name]: _, ...others } = await fleet.proxy.counts();
    for (const cluster of Object.values(others).flatMap(({ watched }) => watched)) left.delete(cluster);
    if (left.size < orphans.length) firstMs ??= elapsed();
    return left.size === 0 || elapsed() > 10 * leaseMs;
  };
  await fleet.until('the other replicas to take over', isOver, { intervalMs: 250, timeoutMs: 20 * leaseMs });
  const outcome =
    left.size > 0
      ? `${left.size} are still unwatched after`
      : `the first is watched after ${seconds(firstMs)} and the last after`;
  report(
    `a killed ${role}: of its ${orphans.length} clusters, ${outcome} ${seconds(elapsed())} (at most ${seconds(2 * leaseMs)})`,
    left.size === 0 && elapsed() <= 2 * leaseMs,
  );
}

await withSandbox(1, async (sandbox) => {
  const single = await withFleet(sandbox, { context, clusterCount }, measureRollout);
  reportKillSwitches('in one process', single.killSwitches);
  await withFleet(sandbox, { context, clusterCount, replicaCount: 4 }, async (fleet) => {
    const { replicas, killSwitches } = await measureRollout(fleet);
    const owned = await Promise.all(fleet.replicas.map((each) => each.owned()));
    console.log(`       sluice_clusters_owned: ${owned.map((count) => count ?? 'absent').join(', ')}`);
    reportShares(single.replicas, replicas);
    reportKillSwitches('with four replicas', killSwitches);

    const leads = await Promise.all(fleet.replicas.map((each) => each.isLeader()));
    await reportKill(fleet, 'worker', fleet.replicas[leads.lastIndexOf(false)]);
    await reportKill(fleet, 'leader', fleet.replicas[leads.indexOf(true)]);
  });
});
