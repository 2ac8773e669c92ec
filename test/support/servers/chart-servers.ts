import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { basename, dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create } from 'tar';
import { listen } from './tcp.ts';

export const packChart = (folder) => buffer(create({ gzip: true, cwd: dirname(folder) }, [basename(folder)]));

/** Serves `files` by path to clients that give the `login`. `served` lists what was downloaded. */
async function fileServer(files, { login, tls }) {
  const authorization = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
  const served = [];
  const server = (tls ? createTlsServer(tls) : createServer()).on('request', ({ method, url, headers }, response) => {
    if (login && headers.authorization !== authorization)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
    const file = files.get(url);
    if (!file) return response.writeHead(404).end();
    if (method === 'GET') served.push(url);
    response.writeHead(200, { 'content-length': Buffer.byteLength(file.body), ...file.headers }).end(file.body);
  });
  return { ...(await listen(server)), served };
}

/** Starts an HTTP repository for versions of the chart `app`. */
export async function chartRepository(guards = {}) {
  const files = new Map();
  const server = await fileServer(files, guards);
  const app = [];
  return {
    ...server,
    url: `${guards.tls ? 'https' : 'http'}://127.0.0.1:${server.port}/charts`,
    publish(version, archive) {
      app.push({ apiVersion: 'v2', name: 'app', version, urls: [`app-${version}.tgz`] });
      files.set(`/charts/app-${version}.tgz`, { body: archive });
      files.set('/charts/index.yaml', { body: JSON.stringify({ apiVersion: 'v1', entries: { app } }) });
    },
  };
}

/**
 * Starts a stand-in for an OCI registry. It has the part of the distribution API that pulling needs, with basic
 * authentication.
 */
export async function chartRegistry(guards = {}) {
  const files = new Map([['/v2/', { body: '{}' }]]);
  const server = await fileServer(files, guards);
  const put = (kind, mediaType, body, tag) => {
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
    const file = { body, headers: { 'content-type': mediaType, 'docker-content-digest': digest } };
    for (const name of [digest, tag ?? digest]) files.set(`/v2/charts/app/${kind}/${name}`, file);
    return { mediaType, digest, size: Buffer.byteLength(body) };
  };
  return {
    ...server,
    url: `oci://127.0.0.1:${server.port}/charts`,
    publish(version, archive) {
      const metadata = JSON.stringify({ apiVersion: 'v2', name: 'app', version });
      const config = put('blobs', 'application/vnd.cncf.helm.config.v1+json', metadata);
      const layers = [put('blobs', 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive)];
      const manifest = JSON.stringify({ schemaVersion: 2, config, layers });
      put('manifests', 'application/vnd.oci.image.manifest.v1+json', manifest, version);
    },
  };
}
