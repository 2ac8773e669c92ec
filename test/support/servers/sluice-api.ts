import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { createToken } from '../../../src/operations/tokens/tokens.ts';
import { serveApi } from '../../../src/server/api/api.ts';
import { ApiClient } from '../../../src/server/api/client.ts';
import { LiveState } from '../../../src/server/api/live-state.ts';
import { inThisProcess } from '../../../src/server/api/request-process.ts';
import { serveDashboard } from '../../../src/server/dashboard.ts';
import { buildServer } from '../../../src/server/server.ts';
import { resource } from '../cli/workspace.ts';
import { Simulation } from '../simulation/simulation.ts';

/** Returns an API client that resolves to the body with its `status`, even for an error response. */
export function callerAt(url, token) {
  const client = new ApiClient({ url, token });
  return (key, input = {}) =>
    client.call(key, input).then(
      (body) => ({ ...body, status: 200 }),
      (error) => (error.failure ? { ...error.failure, status: error.status } : Promise.reject(error)),
    );
}

/** Serves the API in this process for one test, with a token of each role. The member's fleet is `retail`. */
export async function apiOn(runtime, { log = pino({ level: 'error' }), ...options } = {}) {
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const server = buildServer(log, () => ({ role: 'standby', ready: true }));
  onTestFinished(() => {
    stopping.abort();
    return server.close();
  });
  const tokens = {};
  for (const role of ['viewer', 'member', 'operator']) {
    const fleet = role === 'member' ? 'retail' : undefined;
    tokens[role] = (await createToken(runtime, { name: role, role, fleet })).token;
  }
  const state = new LiveState({ ...runtime, signal: stopping.signal });
  await state.get();
  serveApi(server, runtime, { hosts: [], runCostly: inThisProcess, state, ...options });
  serveDashboard(server);
  const url = await server.listen({ host: '127.0.0.1', port: 0 });
  const as = Object.fromEntries(Object.entries(tokens).map(([role, token]) => [role, callerAt(url, token)]));
  return { server, url, tokens, ...as };
}

const policy = (name, metadata) => resource('MaintenancePolicy', name, {}, metadata);

/** Simulates two fleets. Revision 2 of widget/w soaks in dev, and ope asks for approval. */
export async function simulatedFleets() {
  const simulation = await Simulation.of({
    resources: [
      policy('shared'),
      policy('of-bank'),
      policy('for-bank', { labels: { 'sluice.dev/fleet': 'bank' } }),
      resource('Fleet', 'retail', { levels: [{ label: 'stage', values: ['dev', 'ope'] }] }),
      resource('Fleet', 'bank', { maintenancePolicy: 'of-bank' }, { labels: { regulated: 'yes' } }),
    ],
    clusters: [
      ['dev-1', { fleet: 'retail' }],
      ['ope-1', { fleet: 'retail' }],
      ['ope-2', { fleet: 'bank' }],
    ],
    stages: { dev: { soak: '1h' }, ope: { approval: true } },
    widget: { version: '1' },
  });
  await simulation.control('approve');
  await simulation.run('2h');
  await simulation.edit({ version: '2' });
  await simulation.run('10m');
  return simulation;
}
