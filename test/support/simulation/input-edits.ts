// The tests of edited Secrets and labels share this set-up and these queries.
import { Simulation, secret } from './simulation.ts';

export const onlyOpe = { matchLabels: { stage: 'ope' } };
export const inputs = { label: 'size', secrets: [{ name: 'shared' }, { name: 'own', selector: onlyOpe }] };
export const stages = { dev: { soak: '1h' }, int: { soak: '1h' }, ope: {} };

/** Returns a simulation of three clusters on v1, with the Secrets at a1 and b1. */
export async function deliveredFleet({ widget, resources = [], ...options } = {}) {
  const simulation = await Simulation.of({
    clusters: ['dev-1', 'int-1', 'ope-1'],
    stages,
    resources: [secret('shared', 'a1'), secret('own', 'b1'), ...resources],
    widget: { version: 'v1', ...inputs, ...widget },
    ...options,
  });
  if (options.stages?.ope.approval) await simulation.control('approve');
  await simulation.run('3h');
  return simulation;
}

export const withApproval = { stages: { ...stages, ope: { approval: true } } };
export const valuesOf = (simulation, input) => Object.values(simulation.configs(input)).join(' ');
export const versionsOf = (simulation) => Object.values(simulation.versions()).join(' ');
export const statesOf = async (simulation) =>
  (await simulation.status()).rollouts.map(({ revision, state }) => `${revision} ${state}`);
export const resizedCluster = (simulation, name, size) => simulation.cluster(name, { labels: { size } });
