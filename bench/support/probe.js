// This module is loaded into `sluice serve`. It answers each message with that process's counts of requests and open
// connections, its memory and its CPU time.
import { subscribe } from 'node:diagnostics_channel';
import { readdirSync, statSync } from 'node:fs';
import { PerformanceObserver } from 'node:perf_hooks';

let requests = 0;
subscribe('undici:request:create', () => requests++);
// A request over HTTP/2 is counted when it ends.
new PerformanceObserver((list) => {
  requests += list.getEntriesByName('Http2Stream').length;
}).observe({ type: 'http2' });

const isSocket = (file) => statSync(`/proc/self/fd/${file}`, { throwIfNoEntry: false })?.isSocket();

process.on('message', () => {
  globalThis.gc();
  const { rss, heapUsed, external } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  const connections = readdirSync('/proc/self/fd').filter(isSocket).length;
  process.send({ requests, connections, resident: rss, live: heapUsed + external, cpuMs: (user + system) / 1000 });
});
process.channel.unref();
