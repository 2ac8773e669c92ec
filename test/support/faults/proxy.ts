import { Agent, createServer, request } from 'node:https';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { base64, certificate } from '../servers/api-server.ts';
import { listen, tcpProxy } from '../servers/tcp.ts';

const isWrite = ({ method, url }) => method !== 'GET' && !/dryRun=|\/authorization\.k8s\.io\//.test(url);

/**
 * Starts a proxy that passes each request on to a real API server, so that a fault can fall on a chosen write.
 * `onWrite` may `send` the write to the server, `answer` with the server's reply, `drop` the connection, or do nothing.
 * The result also has the controls of `tcpProxy`.
 */
export async function faultProxy({ server, cluster, user }) {
  const tls = await certificate('proxy');
  const agent = new Agent({ keepAlive: true, ca: Buffer.from(cluster['certificate-authority-data'], 'base64') });
  onTestFinished(() => agent.destroy());

  async function pass(incoming, outgoing) {
    const { method, url, headers } = incoming;
    const bytes = await buffer(incoming);
    const send = () =>
      new Promise((resolve, reject) => {
        const forwarded = request(server + url, { method, headers, agent }, (reply) => {
          proxy.calls.push({ method, url, status: reply.statusCode, isWrite: isWrite(incoming), time: Date.now() });
          resolve(reply.on('error', () => {}));
        });
        forwarded.on('error', reject).end(bytes);
      });
    const answer = (reply) => {
      if (outgoing.destroyed) return void reply.destroy();
      outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
      pipeline(reply, outgoing, () => {});
    };
    const drop = () => outgoing.destroy();
    await (isWrite(incoming) ? proxy.onWrite : passOn)({
      method,
      url,
      headers,
      bytes,
      body: bytes.toString(),
      send,
      answer,
      drop,
    });
  }

  const inner = createServer({ ...tls, keepAliveTimeout: 0 }, (incoming, outgoing) =>
    pass(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  const proxy = await tcpProxy((await listen(inner)).port);
  const trust = { 'certificate-authority-data': base64(tls.cert) };
  const access = { server: `https://127.0.0.1:${proxy.port}`, cluster: trust, user };
  return Object.assign(proxy, { access, calls: [], onWrite: passOn });
}

export const passOn = async ({ send, answer }) => answer(await send());
