// These faults are among the replicas of a hub.
import { ignoreConflict } from '../../../../../src/store/retry.ts';
import { hours, minutes } from '../files.ts';
import { Fault } from './pending.ts';
import { isSoaking } from './process.ts';

/** Returns the leader for one count in three, and otherwise the cluster's owner, or else any replica. */
function victimOf({ hub, referee }, { cluster, count }) {
  const replicas = [...hub.replicas];
  const owner = referee.get('Cluster', cluster)?.status?.owner?.replica;
  const chosen = count % 3 === 0 ? hub.leader : replicas.find(({ name }) => owner?.startsWith(`${name}-`));
  return chosen ?? replicas[count % replicas.length];
}

/** Half of the time, the fault waits for a soak, and a pod of the cluster dies while nobody may be watching. */
const onReplica =
  (strike) =>
  async ({ simulation }, event) => {
    if (event.count % 2) await simulation.runUntil(() => isSoaking(simulation));
    const victim = victimOf(simulation, event);
    if (!victim || (await strike(simulation, victim, event)) === false) return;
    event.struck();
    if (event.count % 2) simulation.clusters.get(event.cluster).change(({ pods }) => pods.shift());
  };

const silence = (...gates) =>
  onReplica(({ hub }, victim, { ms }) => gates.map((gate) => hub.silence(victim, gate, ms)).includes(true));

export const silentReplicas = {
  'cut off from the hub': silence('hub'),
  'cut off from the other replicas': silence('peers'),
  'cut off from both': silence('hub', 'peers'),
  frozen: silence('running'),
  'frozen in the middle of an action': ({ simulation }, { count, ms, struck }) =>
    simulation.pendingFaults.set('cluster', count % 6, (write, _, process) => {
      // One count in two outlasts the Lease for certain.
      if (simulation.hub.silence(process, 'running', count % 2 ? ms : minutes(25))) struck();
      return write();
    }),
};

export const comingAndGoing = {
  killed: onReplica((simulation, victim, { ms }) => simulation.crash(victim, ms)),
  'shut down': onReplica((simulation, victim, { ms }) => {
    if (Object.values(victim.gates).some(({ isClosed }) => isClosed)) return false;
    simulation.note(`${victim.name} shuts down`);
    void victim.shutDown().then(() => simulation.crash(victim, ms));
  }),
  added({ simulation }, { struck }) {
    if (simulation.hub.replicas.size >= 4) return;
    simulation.hub.add();
    struck();
  },
};

export const leaseFaults = {
  deleted({ simulation: { hub } }, { count, struck }) {
    const all = hub.leases.list();
    if (all.length === 0) return;
    hub.leases.delete(all[count % all.length]);
    struck();
  },
  'a request arrives late': ({ simulation }, { count, ms, struck }) =>
    simulation.pendingFaults.set('lease', count, (request) => {
      simulation.after(ms, async () =>
        (async () => request())()
          .catch(() => {})
          .then(struck),
      );
      throw new Fault('no reply');
    }),
  'a new owner is stored late': ({ simulation }, { ms, struck }) => {
    const { store, pendingFaults } = simulation;
    const trap = (write, resource, process) => {
      if (resource.kind !== 'Cluster') {
        pendingFaults.set('store', 0, trap);
        return write();
      }
      simulation.crash(process);
      simulation.after(ms, () => store === simulation.store && write().catch(ignoreConflict).then(struck));
      throw new Fault('its lease has run out');
    };
    pendingFaults.set('store', 0, trap);
    simulation.crash([...simulation.hub.replicas].findLast((each) => each !== simulation.process));
  },
};

const skew = (sign) =>
  onReplica((simulation, victim, { count, ms }) => {
    const length = sign * [minutes(16), minutes(50), hours(3)][count % 3];
    victim.skewMs += length;
    simulation.after(ms, () => Object.assign(victim, { skewMs: victim.skewMs - length }));
  });

export const skewedClocks = { forward: skew(1), back: skew(-1) };
