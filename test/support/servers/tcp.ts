import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Makes a server listen on loopback until the test ends. `stop` closes it, and `start` reopens it on the same port. */
export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  const start = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const socket of sockets) socket.destroy();
    await closed;
  };
  await start(0);
  onTestFinished(stop);
  const { port } = server.address();
  const isInUse = () => [...sockets].some(({ destroyed }) => !destroyed);
  return { port, stop, start: () => start(port), connections: () => sockets.size, isInUse };
}

export function splice(socket, port) {
  const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket.on('close', () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
  return upstream;
}

/** Starts a TCP proxy to `port`. A test can stop it, or have it accept connections and never answer. */
export async function tcpProxy(port) {
  const state = { hangs: false };
  const spliced = new Map();
  const server = createServer((socket) => (state.hangs ? socket.resume() : spliced.set(socket, splice(socket, port))));
  /** Makes the proxy hang. Open connections stay open, and never carry a byte again. */
  const fallSilent = () => {
    state.hangs = true;
    for (const [socket, upstream] of spliced) {
      upstream.unpipe().destroy();
      socket.unpipe().resume();
    }
    spliced.clear();
  };
  return Object.assign(state, await listen(server), { fallSilent });
}
