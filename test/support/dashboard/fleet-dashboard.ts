import { fleetOf } from '../simulation/fleet/scripted.ts';
import { apiOnFleet } from '../simulation/fleet/served.ts';
import { visit } from './browser.ts';

/**
 * Simulates the four real kinds of change on dev-1 and ope-1, and serves the store on the simulation's clock. The
 * controller keeps running, but only `simulation.run` lets time pass. `open` visits a path as an operator.
 */
export async function fleetDashboard(fields = {}) {
  const clusters = ['dev', 'ope'].map((stage) => ({ name: `${stage}-1`, stage, region: 'east' }));
  const { simulation, operator } = await fleetOf([], { clusters, stages: { dev: { soak: '3m' }, ope: {} }, ...fields });
  const api = await apiOnFleet(simulation);
  return { simulation, operator, api, open: (path) => visit(`${api.url}${path}#token=${api.tokens.operator}`) };
}
