import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { failureReply, type Reply } from '../kube/client/faults.ts';
import type { Transport } from '../kube/client/transport.ts';

/** These headers describe one connection, and not the request. */
const hopByHop = /^(connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|host|proxy-.*)$/;
/** With these headers, a request could claim another user than the agent's. */
const credentials = /^(authorization|impersonate-.*|x-remote-.*)$/;

const without = (headers: NodeJS.Dict<string | string[]>, ...patterns: RegExp[]) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !patterns.some((pattern) => pattern.test(name))));

/** A kubeconfig's server may end in a path, beside which are other clusters, so `..` could lead out of this one. */
const staysInServer = (url: string): boolean =>
  url.startsWith('/') && !/^[^?]*(\/|%2f)(\.|%2e){2}(\/|%2f|\?|$)/i.test(url);

const isEndless = (url = ''): boolean => /[?&](watch|follow)=(true|1)\b/.test(url);

/**
 * Passes the HTTP/1.1 requests of one tunnel on to the agent's API server, with the agent's credential. It reaches
 * nothing else, whatever a request names.
 */
export class ApiProxy {
  readonly #transport: Transport;
  readonly #server = createServer((request, response) => void this.#forward(request, response));
  /** The open connections, each with the request that it is answering. */
  readonly #connections = new Map<Duplex, IncomingMessage | undefined>();
  #isDraining = false;

  constructor(transport: Transport) {
    this.#transport = transport;
    // Sluice closes the connections that it no longer needs. One that was closed under a request would fail it.
    this.#server.keepAliveTimeout = 0;
  }

  accept(connection: Duplex): void {
    this.#connections.set(connection, undefined);
    connection.once('close', () => this.#connections.delete(connection));
    this.#server.emit('connection', connection);
  }

  /** Closes every connection once its request is answered. A watch is cut off, and Sluice opens it again elsewhere. */
  drain(): void {
    this.#isDraining = true;
    for (const [connection, request] of this.#connections) if (!request || isEndless(request.url)) connection.destroy();
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url: path = '', socket } = request;
    const hungUp = new AbortController();
    this.#connections.set(socket, request);
    response.once('close', () => {
      if (!response.writableFinished) hungUp.abort();
      if (this.#connections.has(socket)) this.#connections.set(socket, undefined);
      if (this.#isDraining) socket.end();
    });
    if (!staysInServer(path))
      return answer(response, failureReply(403, 'Forbidden', 'the agent leads only to its own API server'));
    try {
      const content = await buffer(request);
      const passed = without(request.headers, hopByHop, credentials);
      const sent = { method, path, headers: passed, body: content.length > 0 ? content : undefined };
      const { statusCode, headers, body } = await this.#transport.send({ ...sent, once: true, signal: hungUp.signal });
      if (this.#isDraining) response.shouldKeepAlive = false;
      response.writeHead(statusCode, without(headers, hopByHop));
      if (isEndless(path)) response.flushHeaders();
      await pipeline(body, response);
    } catch (error) {
      if (response.headersSent) return;
      answer(response, failureReply(502, 'ServiceUnavailable', this.#transport.unreachable(error).message));
    }
  }
}

function answer(response: ServerResponse, { status, headers, body }: Reply): void {
  response.writeHead(status, headers).end(body);
}
