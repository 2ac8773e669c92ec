import { Agent, createServer, request } from 'node:https';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { base64, certificate } from '../servers/api-server.ts';
import { door, listen } from '../servers/tcp.ts';

const isWrite = ({ method, url }) => method !== 'GET' && !/dryRun=|\/authorization\.k8s\.io\//.test(url);

/**
 * Starts a proxy that passes each request on to a real API server, so that a fault can fall on a chosen write.
 * `onWrite` may `send` the write to the server, `answer` with the server's reply, `drop` the connection, or do nothing.
 * The result also has the controls of `tcpProxy`.
 */
export async function tap({ server, cluster, user }) {
  const tls = await certificate('tap');
  const agent = new Agent({ keepAlive: true, ca: Buffer.from(cluster['certificate-authority-data'], 'base64') });
  onTestFinished(() => agent.destroy());

  async function pass(incoming, outgoing) {
    const { method, url, headers } = incoming;
    const bytes = await buffer(incoming);
    const send = () =>
      new Promise((resolve, reject) => {
        const forwarded = request(server + url, { method, headers, agent }, (reply) => {
          way.calls.push({ method, url, status: reply.statusCode, isWrite: isWrite(incoming), time: Date.now() });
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
    await (isWrite(incoming) ? way.onWrite : transferObject)({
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
  const way = await door((await listen(inner)).port);
  const trust = { 'certificate-authority-data': base64(tls.cert) };
  const access = { server: `https://127.0.0.1:${way.port}`, cluster: trust, user };
  return Object.assign(way, { access, calls: [], onWrite: transferObject });
}

export const transferObject = async ({ send, answer }) => answer(await send());
