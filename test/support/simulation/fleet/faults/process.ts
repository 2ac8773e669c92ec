// These faults are in the controller's process and its machine.
import { ignoreConflict } from '../../../../../src/store/retry.ts';
import { beginVersion, finishVersion } from '../drivers/addon.ts';
import { hours, minutes } from '../files.ts';
import { Fault } from './pending.ts';

/** A fault lets fewer than this many writes pass before it strikes. The limits follow how common each write is. */
const skipLimit = { store: 24, cluster: 6, provider: 1 };

const failWrite =
  (place, { lands, kills }) =>
  ({ simulation }, { count, ms, struck }) =>
    simulation.pendingFaults.set(place, count % skipLimit[place], async (write, _, process) => {
      if (lands) await write();
      struck();
      if (kills) simulation.crash(process, count % 2 ? ms : 0);
      throw new Fault('no reply');
    });

export const isSoaking = ({ referee }) => referee.all('Rollout').some(({ status }) => status?.reason === 'Soaking');

export const crashes = {
  async 'in a soak, for longer than a gap may be'({ simulation }, { struck }) {
    await simulation.runUntil(() => isSoaking(simulation));
    if (isSoaking(simulation)) struck();
    simulation.kill(minutes(16));
    await simulation.run(minutes(16));
  },
  'before a store write': failWrite('store', { kills: true }),
  'after a store write': failWrite('store', { kills: true, lands: true }),
  'before a cluster write': failWrite('cluster', { kills: true }),
  'after a cluster write': failWrite('cluster', { kills: true, lands: true }),
  'after a request to a provider': failWrite('provider', { kills: true, lands: true }),
};

export const lostReplies = {
  'of the store': failWrite('store', { lands: true }),
  'of a cluster': failWrite('cluster', { lands: true }),
  'of a provider': failWrite('provider', { lands: true }),
};

export const otherWriters = {
  'of a resource, just before Sluice': ({ simulation }, { count, struck }) =>
    simulation.pendingFaults.set('store', count, async (write, resource) => {
      if (resource.spec.change && resource.metadata.uid) {
        const labels = { ...resource.metadata.labels, seen: String(simulation.trace.length) };
        await simulation.store
          .update({ ...resource, metadata: { ...resource.metadata, labels } })
          .then(struck, ignoreConflict);
      }
      return write();
    }),
  'of a node'({ simulation }, { cluster: name, struck }) {
    const cluster = simulation.clusters.get(name);
    const node = cluster.state.nodes.find(
      ({ metadata, spec }) => metadata.labels.role === 'edge' && !spec.unschedulable,
    );
    if (!node || cluster.state.nodes.some(({ metadata }) => metadata.labels.theirs)) return;
    const taints = [...node.spec.taints, { key: 'theirs', effect: 'PreferNoSchedule' }];
    cluster.change(() => cluster.editNode(node, { labels: { theirs: 'true' }, taints, unschedulable: true }));
    struck();
  },
  'of a release'({ simulation }, { count, struck }) {
    const installed = [...simulation.clusters.values()].flatMap((each) =>
      ['base', 'app']
        .filter((name) => !each.isStale && each.state.releases[name]?.at(-1).status === 'deployed')
        .map((name) => [each, name]),
    );
    if (installed.length === 0) return;
    const [cluster, release] = installed[count % installed.length];
    cluster.change(() => {
      beginVersion(cluster, release, { chart: '0.0.1' });
      finishVersion(cluster, release);
    });
    struck();
  },
  // The leader freezes with a write on its way, another process takes over, and then that write arrives.
  'a paused leader': ({ simulation }, { count, ms, struck }) =>
    simulation.pendingFaults.set('store', count, async (write, _, process) => {
      const { store } = simulation;
      simulation.crash(process, 15_000);
      simulation.after(15_000 + ms, () => store === simulation.store && write().catch(ignoreConflict).then(struck));
      throw new Fault('its lease has run out');
    }),
};

/** Sets the clock wrong and corrects it after a while, which is a jump the other way. */
const jumpClock =
  (sign) =>
  async ({ simulation }, { count, ms, struck }) => {
    if (count % 2) await simulation.runUntil(() => isSoaking(simulation));
    const length = sign * [minutes(16), minutes(50), hours(3)][count % 3];
    simulation.wall.jump(length);
    simulation.after(ms, () => simulation.wall.jump(-length));
    struck();
  };

export const clockJumps = { forward: jumpClock(1), back: jumpClock(-1) };
