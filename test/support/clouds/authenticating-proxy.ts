import { request as forward } from 'node:https';
import { base64, certificate } from '../servers/api-server.ts';
import { webServer } from '../servers/web-server.ts';

/**
 * Starts a proxy before a real API server. For a token that it accepts, `admit` returns the path to request there as
 * the administrator.
 */
export async function authenticatingProxy({ server, cluster, user }, admit) {
  const tls = await certificate('front');
  const ca = Buffer.from(cluster['certificate-authority-data'], 'base64');
  const { url } = await webServer((request, response) => {
    const path = admit(request.headers.authorization?.slice('Bearer '.length) ?? '', request.url);
    if (!path) return response.writeHead(401).end();
    const headers = { ...request.headers, authorization: `Bearer ${user.token}` };
    const onward = forward(server + path, { method: request.method, headers, ca }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    response.on('close', () => response.writableFinished || onward.destroy());
    return request.pipe(onward.on('error', () => response.destroy()));
  }, tls);
  return { server: url, ca: base64(tls.cert) };
}
