import { once } from 'node:events';
import { createServer } from 'node:net';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { listen } from '../servers/tcp.ts';

/** Runs inside the network, and joins each socket that the test hands in to one port there. */
const relay = `
  process.on('message', (_, socket) => {
    const inner = require('node:net').connect({ host: '127.0.0.1', port: process.argv[1], noDelay: true });
    require('node:stream').pipeline(socket.setNoDelay(), inner, socket, () => {});
  });
  process.send('ready');`;

const dial = `require('node:net').connect(process.argv[1], '127.0.0.1', () => process.exit())
  .on('error', ({ code }) => console.log(code));`;

/**
 * Makes a network namespace from which nothing can be dialled. What runs through `launcher` is inside it. Connections to
 * `outerPort` of this machine's loopback arrive inside at `innerPort`.
 */
export async function closedNetwork(innerPort) {
  const script = 'ip link set lo up && exec "$@"';
  const program = [process.execPath, '-e', relay, innerPort];
  const holder = execa('unshare', ['--user', '--map-root-user', '--net', 'sh', '-c', script, 'sh', ...program], {
    ipc: true,
    reject: false,
  });
  onTestFinished(() => void holder.kill());
  const refusal = await Promise.race([once(holder, 'message').then(() => undefined), holder]);
  if (refusal) throw new Error(`this test needs "ip", and user and network namespaces: ${refusal.message}`);
  const enter = [`--target=${holder.pid}`, '--user', '--net', '--preserve-credentials'];
  const { port } = await listen(createServer({ pauseOnConnect: true }, (socket) => holder.send('socket', socket)));
  return {
    outerPort: port,
    launcher: () => ['nsenter', ...enter],
    /** Returns the code of the error with which a connection from inside to a loopback port fails, or else ''. */
    dial: async (port) => (await execa('nsenter', [...enter, process.execPath, '-e', dial, port])).stdout,
  };
}
