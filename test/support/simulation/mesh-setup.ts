// The tests of a simulated migration share this set-up and these queries.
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

/** Returns the items that the dashboard lists as needing attention. */
export const attentionItems = async ({ runtime }) =>
  (await attention(runtime)).items.flatMap(({ need, clusters }) => (need === 'NotDriven' ? [] : `${need} ${clusters}`));
