// What tests of a simulated migration set up and look at.
import { attention } from '../../../src/operations/overview/attention.ts';
import { resource } from '../cli/workspace.ts';

export const order = (value) => ({ 'sluice.dev/order': value });
export const nights = (fields) =>
  resource('MaintenancePolicy', 'nights', { timeZone: 'UTC', windows: [{ recurrence: 'FREQ=DAILY' }], ...fields });
export const atNight = { maintenancePolicy: 'nights' };

export const pause = (simulation, name, paused) => {
  const cluster = simulation.clusters.get(name);
  cluster.change({ apps: { ...cluster.apps, web: { ...cluster.apps.web, paused } } });
};

/** What the dashboard puts first. */
export const needs = async ({ runtime }) =>
  (await attention(runtime)).items.flatMap(({ need, clusters }) => (need === 'NotDriven' ? [] : `${need} ${clusters}`));
