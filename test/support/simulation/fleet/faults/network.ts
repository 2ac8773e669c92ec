// These faults are in the network between Sluice and the store or the clusters.
import { minutes } from '../files.ts';

/** A real watch that stays silent is given up after a few minutes. */
const longestSilenceMs = minutes(3);

/** Holds back the store's events. Half of the time, the operator edits a change meanwhile. */
const delayEvents =
  (arrange) =>
  async ({ simulation, operator }, { change, count, ms, struck }) => {
    const feed = simulation.process?.feed;
    feed?.hold();
    simulation.after(Math.min(ms, longestSilenceMs), () => feed?.release(arrange) > 0 && struck());
    if (count % 2) await operator.edit(change);
  };

const replayEvents =
  (arrange) =>
  ({ simulation }, { struck }) =>
    simulation.process?.feed?.replay(arrange) > 0 && struck();

const keyOf = ({ resource, name }) => (resource ? `${resource.kind}/${resource.metadata.name}` : `Secret/${name}`);

/** Returns what a list after a 410 would show: only the last state of each resource, kind by kind. */
const relisted = (events) =>
  [...new Map(events.map((event) => [keyOf(event), event])).values()].sort((a, b) => keyOf(a).localeCompare(keyOf(b)));

/**
 * Silences a cluster's watches just after a write of Sluice's or just before a pod dies, so that they miss something.
 */
function silenceWatches({ simulation }, { cluster: name, count, ms, struck }) {
  const silence = (cluster) => {
    cluster.fallSilent({ onMiss: struck });
    simulation.after(Math.min(ms, longestSilenceMs), () => {
      cluster.silence = undefined;
      cluster.wake();
    });
  };
  if (count % 2)
    return simulation.pendingFaults.set('cluster', count % 6, (write, cluster) =>
      Promise.resolve(write()).then(() => silence(cluster)),
    );
  const cluster = simulation.clusters.get(name);
  silence(cluster);
  cluster.change(({ pods }) => pods.shift());
}

export const staleReads = {
  'of a cluster whose watch is silent': silenceWatches,
  'of the store, rewound': replayEvents((events) => events.toReversed()),
};

export const lostEvents = {
  late: delayEvents(),
  'missed until a relist': delayEvents(relisted),
  duplicate: replayEvents((events) => events),
};

const disruptNetwork =
  (kind) =>
  ({ simulation }, { cluster: name, ms, struck }) => {
    const cluster = simulation.clusters.get(name);
    if (cluster.networkFault) return;
    cluster.networkFault = { kind, since: simulation.clock.now(), onHit: struck };
    cluster.wake();
    simulation.after(ms, () => Object.assign(cluster, { networkFault: undefined }));
  };

export const networkFaults = {
  partition: disruptNetwork('partition'),
  slowness: disruptNetwork('slowness'),
  '429/5xx': disruptNetwork('errors'),
  'expired credentials': disruptNetwork('expired'),
};
