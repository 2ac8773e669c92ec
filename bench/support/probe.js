// This module is loaded into `sluice serve`. It answers each message with that process's counts of requests and open
// connections, its memory and its CPU time.
import { subscribe } from 'node:diagnostics_channel';

const counts = { requests: 0, connections: 0 };
subscribe('undici:request:create', () => counts.requests++);
subscribe('undici:client:connected', ({ socket }) => {
  counts.connections++;
  socket.once('close', () => counts.connections--);
});

process.on('message', () => {
  globalThis.gc();
  const { rss, heapUsed, external } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  process.send({ ...counts, resident: rss, live: heapUsed + external, cpuMs: (user + system) / 1000 });
});
process.channel.unref();
