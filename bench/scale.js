// Measures how a whole rollout of 22 addons, and the handling of one event, grow with the number of simulated clusters.
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { clusterType } from '../src/model/resources/cluster.ts';
import { inTemporaryFolder, mebibytes, median, report, reportAtMost, seconds, timed } from './support/measure.js';
import { SimulatedFleet } from './support/simulated-fleet.js';

const repeats = 400;

/**
 * Returns the median time of an event. Each event concerns a different cluster, and is timed until the controller has
 * nothing left to do.
 */
async function costOf(fleet, size, event) {
  const costs = [];
  for (let index = 0; index < repeats; index++) {
    const cluster = `cluster-${(index * 7919) % size}`;
    costs.push(await timed(() => event(cluster).then(() => fleet.controller.settled())));
  }
  return median(costs);
}

async function measure(size, folder) {
  const fleet = new SimulatedFleet(folder);
  const { store } = fleet.runtime;
  const rollout = await timed(() => fleet.rollOut(size));
  const health = await costOf(fleet, size, async (cluster) => {
    const id = `addon/addon-0/${cluster}`;
    fleet.setHealth(id, !fleet.releases.get(id).isHealthy);
  });
  const label = await costOf(fleet, size, async (name) => {
    const cluster = await store.get(clusterType, name);
    const labels = { ...cluster.metadata.labels, edit: cluster.metadata.resourceVersion };
    await store.update({ ...cluster, metadata: { ...cluster.metadata, labels } });
  });
  await fleet.close();
  return { rollout, health, label, memory: process.resourceUsage().maxRSS * 1024 };
}

/** Measures each size in a process of its own, so that each has its own peak of memory. */
const measureInNewProcess = async (size) =>
  JSON.parse(
    (await execa(process.execPath, [fileURLToPath(import.meta.url), String(size)], { stderr: 'inherit' })).stdout,
  );

if (process.argv[2]) {
  console.log(JSON.stringify(await inTemporaryFolder((folder) => measure(Number(process.argv[2]), folder))));
} else {
  const [small, medium, large] = [
    await measureInNewProcess(100),
    await measureInNewProcess(1000),
    await measureInNewProcess(10_000),
  ];
  const growth = (most, key, work, [from, fromSize, show]) =>
    reportAtMost(
      most,
      large[key] / from[key],
      `${work}: ${show(from[key])} for ${fromSize} clusters, ${show(large[key])} for 10,000`,
    );
  const milliseconds = (ms) => `${ms.toFixed(2)} ms`;
  growth(2, 'health', "a release's health changes", [small, '100', milliseconds]);
  growth(2, 'label', 'a cluster is relabelled', [small, '100', milliseconds]);
  growth(12, 'rollout', 'whole rollout', [medium, '1,000', seconds]);
  growth(12, 'memory', 'peak memory', [medium, '1,000', mebibytes]);
  report(`peak memory: ${mebibytes(large.memory)} (under 2 GB)`, large.memory < 2e9);
}
