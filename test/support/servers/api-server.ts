import { createServer } from 'node:https';
import { generate } from 'selfsigned';
import { onTestFinished } from 'vitest';
import { ExecPlugins } from '../../../src/kube/auth/exec-plugin.ts';
import { KubeClient } from '../../../src/kube/client/client.ts';
import { Transport } from '../../../src/kube/client/transport.ts';
import { listen } from './tcp.ts';

export const base64 = (text) => Buffer.from(text).toString('base64');

/** Returns a self-signed certificate for `hostName`, or for 127.0.0.1 if none is given. */
export async function certificate(commonName, hostName) {
  const altNames = [hostName ? { type: 2, value: hostName } : { type: 7, ip: '127.0.0.1' }];
  const options = { keyType: 'ec', algorithm: 'sha256', extensions: [{ name: 'subjectAltName', altNames }] };
  const { cert, private: key } = await generate([{ name: 'commonName', value: commonName }], options);
  return { cert, key };
}

/** Returns a certificate for 127.0.0.1 with its chain, and the intermediate CA that issued it, without the root. */
export async function certificateOfIntermediate() {
  const issue = async (value, extensions, ca) => {
    const options = { keyType: 'ec', algorithm: 'sha256', extensions, ca };
    const { cert, private: key } = await generate([{ name: 'commonName', value }], options);
    return { cert, key };
  };
  const asAuthority = [{ name: 'basicConstraints', cA: true, critical: true }];
  const intermediate = await issue('intermediate', asAuthority, await issue('root', asAuthority));
  const forLoopback = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const { cert, key } = await issue('server', forLoopback, intermediate);
  return { tls: { cert: `${cert}\n${intermediate.cert}`, key }, ca: intermediate.cert };
}

export function reply(response, status, body = {}, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

/** Answers with who the caller is. */
export const whoAmI = ({ headers, socket }, response) =>
  reply(response, 200, { authorization: headers.authorization, certificate: socket.getPeerCertificate().subject?.CN });

export function clientFor(access, plugins = new ExecPlugins(process.env), limits = {}) {
  const transport = new Transport(access, plugins);
  onTestFinished(() => transport.close());
  return new KubeClient(transport, limits);
}

/**
 * Starts a TLS server on loopback that answers as a test scripts it, for what a real API server will not do on demand.
 */
export async function scriptedServer(handle = whoAmI, hostName = undefined) {
  const tls = await certificate('server', hostName);
  const requests = [];
  const server = createServer({ ...tls, requestCert: true, rejectUnauthorized: false }, (request, response) => {
    requests.push(request);
    handle(request, response);
  });
  const listening = await listen(server);
  const url = `https://127.0.0.1:${listening.port}`;
  const client = ({ user = {}, cluster = {}, plugins = undefined, limits = {} } = {}) =>
    clientFor(
      { server: url, cluster: { 'certificate-authority-data': base64(tls.cert), ...cluster }, user },
      plugins,
      limits,
    );
  return { ...listening, url, ca: tls.cert, requests, client };
}
