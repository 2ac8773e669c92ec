// These events are no faults: they are an operator's controls and a gate's answers. Each takes the same arguments as a
// fault.
import { disableAddon, pauseCluster } from '../../../../src/operations/controls/cluster.ts';
import { pauseAll } from '../../../../src/operations/controls/send.ts';
import { clusterFile } from './files.ts';

const send =
  (name, more = () => {}) =>
  ({ operator }, event) =>
    operator.control(name, { change: event.change, ...more(event) });

export const controls = {
  approve: ({ operator }) => operator.approveAll(),
  resume: ({ operator }, { count }) => operator.releaseAll({ now: count % 2 === 1 }),
  pause: send('pause'),
  cancel: send('cancel'),
  retry: send('retry'),
  rollback: send('rollback'),
  complete: send('complete'),
  skip: send('skip', ({ cluster }) => ({ cluster })),
  'a gate fails'({ simulation }, { cluster: name, ms }) {
    const cluster = Object.assign(simulation.clusters.get(name), { gate: 'Failed' });
    simulation.after(ms, () => Object.assign(cluster, { gate: 'Passed' }));
  },
  'pause all': ({ operator }) => operator.attempt('pauses all', pauseAll),
  'pause a cluster': ({ operator }, { cluster }) =>
    operator.attempt(`pauses ${cluster}`, (runtime) => pauseCluster(runtime, { cluster })),
  'kill switch': ({ operator }, { cluster, count }) =>
    operator.attempt(`switches an addon off on ${cluster}`, (runtime) =>
      disableAddon(runtime, { cluster, addon: count % 2 ? 'base' : 'app' }),
    ),
  'observe a cluster': ({ operator, simulation }, { cluster }) =>
    operator.apply(`${cluster} as observed`, [
      clusterFile(
        simulation.fleet.clusters.find(({ name }) => name === cluster),
        'Observe',
      ),
    ]),
};
