import { deployed } from './cluster.ts';
import { minutes } from './files.ts';
import { fleetOf } from './scripted.ts';

/** Starts a fleet in which revision 1 of addon/app and of addon/base has passed `dev`, and awaits approval at `ope`. */
export async function fleetAwaitingApproval() {
  const clusters = ['dev', 'ope'].map((stage) => ({ name: `${stage}-1`, stage, region: 'east' }));
  const gates = [{ name: 'probe', http: { url: 'http://127.0.0.1' }, interval: '2m' }];
  const run = await fleetOf([], { clusters, stages: { dev: { soak: '6m', gates }, ope: { approval: true } } });
  const { simulation, operator } = run;
  for (const id of ['addon/app', 'addon/base']) await operator.edit(id);
  await simulation.run(minutes(15));
  return {
    ...run,
    /** Lets some time pass, and returns the chart versions of app and base that `ope-1` then really runs. */
    async inProduction() {
      await simulation.run(minutes(5));
      return ['app', 'base'].map((name) => deployed(simulation.clusters.get('ope-1').state, name)?.chart);
    },
  };
}
