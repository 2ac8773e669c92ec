import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { parseYaml } from '../../../src/yaml/index.ts';
import { sandbox } from '../sandbox/fleet.ts';
import { faultProxy, passOn } from './proxy.ts';

/**
 * Puts a proxy before each of these clusters of the shared sandbox. Commands that are given `options` use the proxies.
 */
export async function faultProxiesFor(app, names) {
  const kubeconfig = parseYaml(readFileSync(sandbox.kubeconfig, 'utf8'));
  const proxies = [];
  for (const entry of names.map((name) => kubeconfig.clusters.find((each) => each.name === name))) {
    const proxy = await faultProxy({ server: entry.cluster.server, cluster: entry.cluster });
    entry.cluster = { ...proxy.access.cluster, server: proxy.access.server };
    proxies.push(proxy);
  }
  return { proxies, options: { env: { KUBECONFIG: app.write('kubeconfig', kubeconfig) } } };
}

export async function faultProxyFor(app) {
  const { proxies, options } = await faultProxiesFor(app, ['dev-1']);
  return Object.assign(proxies[0], { options });
}

/** Answers a write in the API server's place, without passing it on. */
export function refuse({ answer }, code, reason, message) {
  const body = JSON.stringify({ apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message });
  answer(
    Object.assign(Readable.from([body]), {
      statusCode: code,
      headers: { 'content-type': 'application/json' },
    }),
  );
}

const timeout = 'Timeout: request did not complete within requested timeout - context deadline exceeded';

/**
 * Lists the ways in which a write fails, in the API server's own words. In the last three, the write has taken effect.
 */
export const writeFaults = {
  etcd: (write) => refuse(write, 500, undefined, 'etcdserver: leader changed'),
  unavailable: (write) =>
    refuse(write, 503, 'ServiceUnavailable', 'the server is currently unable to handle the request'),
  throttled: (write) => refuse(write, 429, 'TooManyRequests', 'Too many requests, please try again later.'),
  timeout: (write) => refuse(write, 504, 'Timeout', timeout),
  reset: ({ drop }) => drop(),
  async lostReply({ send, drop }) {
    (await send()).resume();
    drop();
  },
  async lateTimeout(write) {
    (await write.send()).resume();
    refuse(write, 504, 'Timeout', timeout);
  },
  async lateEtcd(write) {
    (await write.send()).resume();
    refuse(write, 500, undefined, 'etcdserver: request timed out');
  },
};

/** Returns a handler that fails every write once, and then lets it through. The faults take turns. */
export function failingEachWriteOnce(faults = Object.values(writeFaults)) {
  const failed = new Set();
  let turn = 0;
  return (write) => {
    const key = `${write.method} ${write.url} ${write.bytes.toString('base64')}`;
    if (failed.delete(key)) return passOn(write);
    failed.add(key);
    return faults[turn++ % faults.length](write);
  };
}
