// These faults are in the controller's process and its machine.
import { ignoreConflict } from '../../../../../src/store/retry.ts';
import { beginVersion, finishVersion } from '../drivers/addon.ts';
import { hours, minutes } from '../files.ts';
import { Fault } from '../traps.ts';

/** A fault lets fewer than this many writes pass before it strikes. The limits follow how common each write is. */
const reach = { store: 24, cluster: 6, provider: 1 };

const failing =
  (place, { lands, kills }) =>
  ({ world }, { count, ms, struck }) =>
    world.traps.set(place, count % reach[place], async (write) => {
      if (lands) await write();
      struck();
      if (kills) world.kill(count % 2 ? ms : 0);
      throw new Fault('no reply');
    });

const isSoaking = ({ referee }) => referee.all('Rollout').some(({ status }) => status?.reason === 'Soaking');

export const crashes = {
  async 'in a soak, for longer than a gap may be'({ world }, { struck }) {
    await world.runUntil(() => isSoaking(world));
    if (isSoaking(world)) struck();
    world.kill(minutes(16));
    await world.run(minutes(16));
  },
  'before a store write': failing('store', { kills: true }),
  'after a store write': failing('store', { kills: true, lands: true }),
  'before a cluster write': failing('cluster', { kills: true }),
  'after a cluster write': failing('cluster', { kills: true, lands: true }),
  'after a request to a provider': failing('provider', { kills: true, lands: true }),
};

export const lostReplies = {
  'of the store': failing('store', { lands: true }),
  'of a cluster': failing('cluster', { lands: true }),
  'of a provider': failing('provider', { lands: true }),
};

export const otherWriters = {
  'of a resource, just before Sluice': ({ world }, { count, struck }) =>
    world.traps.set('store', count, async (write, resource) => {
      if (resource.spec.change && resource.metadata.uid) {
        const labels = { ...resource.metadata.labels, seen: String(world.trace.length) };
        await world.store
          .update({ ...resource, metadata: { ...resource.metadata, labels } })
          .then(struck, ignoreConflict);
      }
      return write();
    }),
  'of a node'({ world }, { cluster: name, struck }) {
    const cluster = world.clusters.get(name);
    const node = cluster.state.nodes.find(
      ({ metadata, spec }) => metadata.labels.role === 'edge' && !spec.unschedulable,
    );
    if (!node || cluster.state.nodes.some(({ metadata }) => metadata.labels.theirs)) return;
    const taints = [...node.spec.taints, { key: 'theirs', effect: 'PreferNoSchedule' }];
    cluster.change(() => cluster.editNode(node, { labels: { theirs: 'true' }, taints, unschedulable: true }));
    struck();
  },
  'of a release'({ world }, { count, struck }) {
    const installed = [...world.clusters.values()].flatMap((each) =>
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
  'a paused leader': ({ world }, { count, ms, struck }) =>
    world.traps.set('store', count, async (write) => {
      const { store } = world;
      world.kill(15_000);
      world.after(15_000 + ms, () => store === world.store && write().catch(ignoreConflict).then(struck));
      throw new Fault('its lease has run out');
    }),
};

/** Sets the clock wrong and corrects it after a while, which is a jump the other way. */
const jumping =
  (sign) =>
  async ({ world }, { count, ms, struck }) => {
    if (count % 2) await world.runUntil(() => isSoaking(world));
    const length = sign * [minutes(16), minutes(50), hours(3)][count % 3];
    world.wall.jump(length);
    world.after(ms, () => world.wall.jump(-length));
    struck();
  };

export const clockJumps = { forward: jumping(1), back: jumping(-1) };
