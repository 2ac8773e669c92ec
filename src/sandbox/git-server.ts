import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { execa } from 'execa';

/** Answers one request with Git's own CGI program, which allows fetching and no pushing. */
async function answer(repository: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, search } = new URL(request.url ?? '', 'http://127.0.0.1');
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: repository,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname.replace(/^\/fleet\.git/, ''),
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
  };
  const options = { env, extendEnv: false, input: request, encoding: 'buffer', stripFinalNewline: false } as const;
  const output = Buffer.from((await execa('git', ['http-backend'], { ...options, reject: false })).stdout);
  const headEnd = output.indexOf('\r\n\r\n');
  const head = output.subarray(0, headEnd).toString();
  const [, status = '200'] = /^Status: (\d+)/m.exec(head) ?? [];
  const [, type = 'text/plain'] = /^Content-Type: (.*)/m.exec(head) ?? [];
  response.writeHead(Number(status), { 'content-type': type }).end(output.subarray(headEnd + 4));
}

/** Serves a local repository on loopback, so that a Source can read it. A Source accepts no local path. */
export async function serveRepository(repository: string): Promise<{ url: string; close(): Promise<void> }> {
  const server = createServer((request, response) =>
    answer(repository, request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/fleet.git`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
