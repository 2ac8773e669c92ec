import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { routerAddress } from '../../../src/sandbox/containers/addresses.ts';
import { splice } from '../servers/tcp.ts';

/** Runs in the cluster's network, and hands a listening socket out to the test. */
const listener = `
  const server = require('node:net').createServer().listen(0, process.argv[1], () =>
    process.send(server.address().port, server, () => process.exit()));`;

/** Makes a port of this machine's loopback answer in a cluster's network. Returns the address that its pods dial. */
export async function exposeToPods({ kubeconfig }, cluster, port) {
  const pid = readFileSync(join(dirname(kubeconfig), 'clusters', cluster, 'namespaces.pid'), 'utf8');
  const enter = [`--target=${pid}`, '--user', '--net', '--preserve-credentials'];
  const child = execa('nsenter', [...enter, process.execPath, '-e', listener, routerAddress], { ipc: true });
  const [routerPort, server] = await once(child, 'message');
  server.on('connection', (socket) =>
    splice(
      socket.setNoDelay().on('error', () => {}),
      port,
    ).setNoDelay(),
  );
  onTestFinished(() => void server.close());
  await child;
  return `${routerAddress}:${routerPort}`;
}
