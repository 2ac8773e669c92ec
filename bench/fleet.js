// Rolls an addon out to 200 and to 2,000 connected clusters, from one `sluice serve` on a real hub, and times kill
// switches during the larger rollout and after it. Each cluster has its own TLS connections, watches and objects.
//
// SLUICE_BENCH_CLUSTERS and SLUICE_BENCH_ADDONS set the size. With SLUICE_BENCH_HELM, the addons are charts with a pod
// each, which fit only a small fleet. SLUICE_BENCH_PROFILE names a folder for the CPU profiles of the servers.
import { withFleet } from './support/fleet/fleet.js';
import { clusterCount, context, measureRollout, reportKillSwitches } from './support/fleet/rollout.js';
import { mebibytes, report, reportAtMost, seconds } from './support/measure.js';
import { withSandbox } from './support/sandbox.js';

await withSandbox(1, async (sandbox) => {
  const fewCount = Math.ceil(clusterCount / 10);
  const few = await withFleet(sandbox, { context, clusterCount: fewCount }, measureRollout);
  const many = await withFleet(sandbox, { context, clusterCount }, measureRollout);
  const [[small], [large]] = [few.replicas, many.replicas];

  report(`${clusterCount} clusters: ${mebibytes(large.peakBytes)} (under 2 GiB)`, large.peakBytes < 2 * 2 ** 30);
  for (const [what, key, format] of [
    ['CPU time', 'cpuMs', seconds],
    ['peak memory', 'peakBytes', mebibytes],
    ['requests to clusters', 'requests', String],
  ]) {
    const line = `${what}: ${format(large[key])} for ${clusterCount} clusters, ${format(small[key])} for ${fewCount}`;
    reportAtMost(12, large[key] / small[key], line);
  }
  reportKillSwitches('in one process', many.killSwitches);
});
