// These faults replace an object or the whole store.
import { deleteResource } from '../../../../../src/operations/apply/delete.ts';
import { exportState } from '../../../../../src/operations/backup/export.ts';
import { restore } from '../../../../../src/operations/backup/restore.ts';
import { Cluster } from '../cluster.ts';
import { changes, clusterFile } from '../files.ts';
import { Fault } from '../traps.ts';

export const newObjects = {
  'a cluster rebuilt'({ world }, { cluster: name, struck }) {
    const old = world.clusters.get(name);
    const rebuilt = new Cluster(name, `${old.identity}+`, world.clock);
    world.clusters.set(name, Object.assign(rebuilt, { lastSeen: old.lastSeen ?? old.state }));
    old.wake();
    struck();
  },
  'a node replaced'({ world }, { cluster: name, count, struck }) {
    const cluster = world.clusters.get(name);
    cluster.change(({ nodes, pools }) => {
      const { name: node, labels } = nodes[count % nodes.length].metadata;
      nodes[count % nodes.length] = cluster.newNode(
        pools.find((pool) => pool.name === labels.pool),
        node,
      );
    });
    struck();
  },
  async 'a change deleted and applied again'({ world, operator }, { change, count, struck }) {
    const version = operator.versions[change];
    if (!version || !(await operator.delete(change))) return;
    await world.run(count * 5000);
    operator.versions[change] ??= version;
    await operator.applyAll();
    struck();
  },
  async 'a Cluster deleted and applied again'({ world, operator }, { cluster: name, count, struck }) {
    await operator.attempt(`deletes ${name}`, (runtime) => deleteResource(runtime, { kind: 'Cluster', name }));
    world.conduct.excuse(name);
    await world.run(count * 5000);
    await operator.apply(name, [clusterFile(world.fleet.clusters.find((each) => each.name === name))]);
    struck();
  },
};

async function backUp({ runtime }) {
  const { dump } = await exportState(runtime, { withSecrets: true });
  return { file: 'backup', text: JSON.stringify(dump) };
}

export const storeTrouble = {
  'a full disk'({ world }, { ms, struck }) {
    world.onFullDisk = () => {
      struck();
      return new Fault('database or disk is full');
    };
    world.after(ms, () => Object.assign(world, { onFullDisk: undefined }));
  },
  async 'a lost store'({ world, operator }, { struck }) {
    await world.loseStore();
    world.conduct.excuse(...world.clusters.keys());
    await operator.applyAll();
    struck();
  },
  async 'an older backup restored'({ world, operator }, { ms, struck }) {
    const backup = await backUp(world);
    await world.run(ms);
    await world.loseStore();
    await restore(world.runtime, backup);
    world.conduct.excuse(...world.clusters.keys());
    for (const id of Object.keys(changes).filter((each) => !operator.versions[each])) operator.write(id);
    await operator.applyAll();
    struck();
  },
  // The next version gets nothing but what a dump holds, checked against the schemas.
  async 'a move to a new controller'({ world }, { struck }) {
    world.kill();
    const backup = await backUp(world);
    await world.loseStore();
    await restore(world.runtime, backup);
    struck();
  },
};
