// Agents and Sluice's end of their tunnels in the test's own process, with a scripted API server behind each agent.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { Agent } from '../../../src/agent/agent.ts';
import { changeKinds } from '../../../src/changes/index.ts';
import { clusterType, memberOf } from '../../../src/model/resources/cluster.ts';
import { createAgentToken } from '../../../src/operations/agents/agents.ts';
import { openConnections } from '../../../src/operations/runtime/connections.ts';
import { AgentGateway } from '../../../src/server/agents/gateway.ts';
import { PeerListener } from '../../../src/server/replicas/peer-listener.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { resource } from '../cli/workspace.ts';
import { reply, scriptedServer } from '../servers/api-server.ts';
import { listen } from '../servers/tcp.ts';

export const soon = (read) => expect.poll(read, { interval: 10, timeout: 30_000 });

export function fileWith(content) {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-agent-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'file'), content);
  return join(folder, 'file');
}

/** Starts an API server that has kube-system and keeps one Secret. `handle` gets every other request. */
export async function apiServer(handle = ({ headers, url }, response) => reply(response, 200, { headers, url })) {
  const state = { identity: randomUUID(), secret: undefined };
  const write = async (request, response) => {
    const sent = await json(request);
    const version = state.secret?.metadata.resourceVersion;
    if (sent.metadata.resourceVersion !== version) return reply(response, 409);
    state.secret = { ...sent, metadata: { ...sent.metadata, resourceVersion: String(Number(version ?? 0) + 1) } };
    reply(response, 200, state.secret);
  };
  const server = await scriptedServer((request, response) => {
    if (request.url.endsWith('/kube-system')) reply(response, 200, { metadata: { uid: state.identity } });
    else if (!request.url.includes('/secrets')) handle(request, response);
    else if (request.method === 'GET') reply(response, state.secret ? 200 : 404, state.secret);
    else void write(request, response);
  });
  return Object.assign(state, server);
}

/** Runs an agent until the test ends. `lines` is its log. */
export function startAgent(api, url, { token = undefined, ...options } = {}) {
  const lines = [];
  const stopping = new AbortController();
  const agent = new Agent({
    server: new URL(url),
    tokenFile: token && fileWith(`${token}\n`),
    client: api.client({ user: { token: 'of-the-agent' } }),
    namespace: 'sluice-agent',
    about: { hostname: 'pod', version: '1.0.0' },
    env: {},
    clock: systemClock,
    log: { info: (line) => lines.push(line), warn: (line) => lines.push(line) },
    ...options,
  });
  const running = agent.run(stopping.signal);
  const stop = () => {
    stopping.abort();
    return running;
  };
  onTestFinished(stop);
  const says = (words) => soon(() => lines.join('\n')).toContain(words);
  return { agent, lines, stop, says, connected: () => says('connected to') };
}

/** Returns a state with the Clusters shop-1 and shop-2, or with no resources if `names` is empty. */
export async function agentFleet({ clock = systemClock, names = ['shop-1', 'shop-2'] } = {}) {
  const store = SqliteStore.ephemeral(clock);
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const { signal } = stopping;
  const runtime = { actor: 'ana', store, clock, kinds: changeKinds, kubeconfigPaths: [], env: {}, signal };
  const clusterOf = (name) => resource('Cluster', name, { connection: { agent: true } });
  for (const name of names) await store.create(clusterType, clusterOf(name));
  return {
    runtime,
    store,
    token: async (cluster = 'shop-1') => (await createAgentToken(runtime, { cluster })).token,
    statusOf: async (cluster = 'shop-1') => (await store.get(clusterType, cluster)).status?.agent,
    actions: async () => (await store.audit.list({ limit: 100 })).map(({ actor, action }) => `${actor} ${action}`),

    /** Starts one replica's end of the tunnels. */
    async replica({ server = createServer(), ...options } = {}) {
      const log = { info() {}, warn() {} };
      const peers = new PeerListener({ listen: { host: '127.0.0.1', port: 0 } }, (options.store ?? store).secrets);
      await peers.listen();
      const gateway = new AgentGateway({ store, clock, log, peers, ...options });
      gateway.serve(server);
      const { port, stop } = await listen(server);
      const close = () => {
        gateway.close();
        peers.close();
        return stop();
      };
      onTestFinished(close);
      return { port, url: `http://127.0.0.1:${port}`, close, held: (cluster) => gateway.held(cluster) };
    },

    /** Opens the connections of a replica, or without one, those of a process that holds no tunnel. */
    async connect(replica = undefined, name = 'shop-1') {
      const connections = openConnections({ ...runtime, tunnels: replica && { held: replica.held } });
      onTestFinished(() => connections.close());
      const member = memberOf(clusterOf(name), undefined);
      const probe = () => connections.probe(member, signal);
      return { connections, probe, client: (await connections.of(member)).client };
    },
  };
}

/** Returns a fleet in which the agent of shop-1 has enrolled, and is connected to `replica`. */
export async function connectedFleet(handle = undefined) {
  const fleet = await agentFleet();
  const [api, replica, token] = await Promise.all([apiServer(handle), fleet.replica(), fleet.token()]);
  const agent = startAgent(api, replica.url, { token });
  await agent.connected();
  return { ...fleet, api, first: replica, spent: token, agent };
}
