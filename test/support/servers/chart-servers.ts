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
    response.writeHead(200, { 'content-length': Buffer.byteLength(file.body) }).end(file.body);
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
    publish(version, archive, { provenance, created } = {}) {
      if (provenance) files.set(`/charts/app-${version}.tgz.prov`, { body: provenance });
      app.push({ apiVersion: 'v2', name: 'app', version, created, urls: [`app-${version}.tgz`] });
      files.set(`/charts/app-${version}.tgz`, { body: archive });
      files.set('/charts/index.yaml', { body: JSON.stringify({ apiVersion: 'v1', entries: { app } }) });
    },
  };
}
