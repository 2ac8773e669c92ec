// These faults are in the network between Sluice and the store or the clusters.
import { minutes } from '../files.ts';

/** A real watch that stays silent is given up after a few minutes. */
const longestSilenceMs = minutes(3);

/** Holds back the store's events. Half of the time, the operator edits a change meanwhile. */
const lagging =
  (arrange) =>
  async ({ world, operator }, { change, count, ms, struck }) => {
    const feed = world.process?.feed;
    feed?.hold();
    world.after(Math.min(ms, longestSilenceMs), () => feed?.release(arrange) > 0 && struck());
    if (count % 2) await operator.edit(change);
  };

const replaying =
  (arrange) =>
  ({ world }, { struck }) =>
    world.process?.feed.replay(arrange) > 0 && struck();

const keyOf = ({ resource, name }) => (resource ? `${resource.kind}/${resource.metadata.name}` : `Secret/${name}`);

/** Returns what a list after a 410 would show: only the last state of each resource, kind by kind. */
const relisted = (events) =>
  [...new Map(events.map((event) => [keyOf(event), event])).values()].sort((a, b) => keyOf(a).localeCompare(keyOf(b)));

/**
 * Silences a cluster's watches just after a write of Sluice's or just before a pod dies, so that they miss something.
 */
function silencing({ world }, { cluster: name, count, ms, struck }) {
  const silence = (cluster) => {
    cluster.fallSilent({ onMiss: struck });
    world.after(Math.min(ms, longestSilenceMs), () => {
      cluster.silence = undefined;
      cluster.wake();
    });
  };
  if (count % 2)
    return world.traps.set('cluster', count % 6, (write, cluster) =>
      Promise.resolve(write()).then(() => silence(cluster)),
    );
  const cluster = world.clusters.get(name);
  silence(cluster);
  cluster.change(({ pods }) => pods.shift());
}

export const staleReads = {
  'of a cluster whose watch is silent': silencing,
  'of the store, rewound': replaying((events) => events.toReversed()),
};

export const lostEvents = {
  late: lagging(),
  'missed until a relist': lagging(relisted),
  duplicate: replaying((events) => events),
};

const troubling =
  (kind) =>
  ({ world }, { cluster: name, ms, struck }) => {
    const cluster = world.clusters.get(name);
    if (cluster.trouble) return;
    cluster.trouble = { kind, since: world.clock.now(), onHit: struck };
    cluster.wake();
    world.after(ms, () => Object.assign(cluster, { trouble: undefined }));
  };

export const networkTrouble = {
  partition: troubling('partition'),
  slowness: troubling('slowness'),
  '429/5xx': troubling('errors'),
  'expired credentials': troubling('expired'),
};
