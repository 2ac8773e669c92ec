import { disableAddon, enableAddon } from '../../../../src/operations/controls/cluster.ts';
import { deployed } from './cluster.ts';
import { minutes } from './files.ts';
import { fleetOf } from './scripted.ts';

/**
 * Starts a fleet that has addon/base 1.1.0 on `dev`, and on `ope`, whose window closed at 03:20 and opens at 04:00. It
 * is 03:25. The policy's exclusion lasts 40 minutes from `exclusionMinute` after 03:00.
 */
export async function fleetOutsideWindow(fields = {}) {
  const clusters = [
    { name: 'dev', stage: 'dev', region: 'east' },
    { name: 'ope', stage: 'ope', region: 'east', hasWindows: true },
  ];
  const run = await fleetOf([], {
    clusters,
    stages: { dev: {}, ope: {} },
    startMinute: 60,
    exclusionMinute: 600,
    ...fields,
  });
  const { simulation, operator } = run;
  await operator.edit('addon/base');
  await simulation.run(minutes(10));
  await operator.approveAll();
  await simulation.run(minutes(15));
  const request = { cluster: 'ope', addon: 'base' };
  return {
    ...run,
    disable: (more) => disableAddon(simulation.runtime, { ...request, ...more }),
    enable: (more) => enableAddon(simulation.runtime, { ...request, ...more }),
    /** Returns the chart version that `ope` really runs. */
    installed: () => deployed(simulation.clusters.get('ope').state, 'base')?.chart,
  };
}
