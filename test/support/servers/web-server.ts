import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { onTestFinished } from 'vitest';

/** Starts a server on a free loopback port, which records its requests. */
export async function listen(handle, tls) {
  const requests = [];
  const server = tls ? createTlsServer(tls) : createServer();
  server.on('request', (request, response) => {
    requests.push(request);
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`,
    server,
    requests,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/** Starts a server that closes when the test ends. */
export async function webServer(handle, tls) {
  const server = await listen(handle, tls);
  onTestFinished(server.close);
  return server;
}
