// These faults replace an object or the whole store.
import { deleteResource } from '../../../../../src/operations/apply/delete.ts';
import { exportState } from '../../../../../src/operations/backup/export.ts';
import { restore } from '../../../../../src/operations/backup/restore.ts';
import { Cluster } from '../cluster.ts';
import { changes, clusterFile } from '../files.ts';
import { Fault } from './pending.ts';

export const newObjects = {
  'a cluster rebuilt'({ simulation }, { cluster: name, struck }) {
    const old = simulation.clusters.get(name);
    const rebuilt = new Cluster(name, `${old.identity}+`, simulation.clock);
    simulation.clusters.set(name, Object.assign(rebuilt, { lastSeen: old.lastSeen ?? old.state }));
    old.wake();
    struck();
  },
  'a node replaced'({ simulation }, { cluster: name, count, struck }) {
    const cluster = simulation.clusters.get(name);
    cluster.change(({ nodes, pools }) => {
      const { name: node, labels } = nodes[count % nodes.length].metadata;
      nodes[count % nodes.length] = cluster.newNode(
        pools.find((pool) => pool.name === labels.pool),
        node,
      );
    });
    struck();
  },
  async 'a change deleted and applied again'({ simulation, operator }, { change, count, struck }) {
    const version = operator.versions[change];
    if (!version || !(await operator.delete(change))) return;
    await simulation.run(count * 5000);
    operator.versions[change] ??= version;
    await operator.applyAll();
    struck();
  },
  async 'a Cluster deleted and applied again'({ simulation, operator }, { cluster: name, count, struck }) {
    await operator.attempt(`deletes ${name}`, (runtime) => deleteResource(runtime, { kind: 'Cluster', name }));
    simulation.writeRules.excuse(name);
    await simulation.run(count * 5000);
    await operator.apply(name, [clusterFile(simulation.fleet.clusters.find((each) => each.name === name))]);
    struck();
  },
};

async function backUp({ runtime }) {
  const { dump } = await exportState(runtime, { withSecrets: true });
  return { file: 'backup', text: JSON.stringify(dump) };
}

export const storeFaults = {
  'a full disk'({ simulation }, { ms, struck }) {
    simulation.onFullDisk = () => {
      struck();
      return new Fault('database or disk is full');
    };
    simulation.after(ms, () => Object.assign(simulation, { onFullDisk: undefined }));
  },
  async 'a lost store'({ simulation, operator }, { struck }) {
    await simulation.loseStore();
    simulation.writeRules.excuse(...simulation.clusters.keys());
    await operator.applyAll();
    struck();
  },
  async 'an older backup restored'({ simulation, operator }, { ms, struck }) {
    const backup = await backUp(simulation);
    await simulation.run(ms);
    await simulation.loseStore();
    await restore(simulation.runtime, backup);
    simulation.writeRules.excuse(...simulation.clusters.keys());
    for (const id of Object.keys(changes).filter((each) => !operator.versions[each])) operator.write(id);
    await operator.applyAll();
    struck();
  },
  // The next version gets nothing but what a dump holds, checked against the schemas.
  async 'a move to a new controller'({ simulation }, { struck }) {
    simulation.kill();
    const backup = await backUp(simulation);
    await simulation.loseStore();
    await restore(simulation.runtime, backup);
    struck();
  },
};
