// undici's own HTTP/2 is not used. It makes a write wait for every open watch, and after a GOAWAY it fails an assertion
// if several requests are under way.

import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { Agent, buildConnector, type Dispatcher } from 'undici';
import { Http2Connection, type Http2Timing } from './connection.ts';
import { Exchange, type PlainRequest } from './exchange.ts';

/** The part of undici's Dispatcher that a Transport uses. */
export interface ConnectionPool {
  request(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData>;
  /** Lets the requests under way finish. */
  close(): Promise<void>;
  destroy(cause?: Error | null): Promise<void>;
}

export const defaultHttp2Timing: Http2Timing = { quietMs: 5000, pingTimeoutMs: 10_000, idleMs: 60_000 };

/** A server that is shutting down refuses the requests that cross its GOAWAY. They are sent again this often. */
const maxRefusals = 2;

/**
 * Sends all requests and watches to one HTTPS server over one connection, where HTTP/1.1 needs a socket and a TLS
 * handshake for each that is under way. It uses HTTP/1.1 if the server does not offer HTTP/2.
 */
export class Http2Pool implements ConnectionPool {
  readonly #url: URL;
  readonly #timing: Http2Timing;
  readonly #connector: buildConnector.connector;
  readonly #http1: Agent;
  readonly #dispatcher: Dispatcher;
  readonly #connections = new Set<Http2Connection>();
  #connecting: Promise<void> | undefined;
  #offersHttp2 = true;
  readonly #destroyed = new AbortController();
  /** The requests that wait for a connection. */
  readonly #waiting = new Set<Exchange>();

  constructor(origin: string, connect: buildConnector.BuildOptions, timing = defaultHttp2Timing) {
    this.#url = new URL(origin);
    this.#timing = timing;
    this.#connector = buildConnector({ ...connect, allowH2: true });
    this.#http1 = new Agent({ keepAliveTimeout: timing.idleMs, connect });
    this.#dispatcher = this.#http1.compose((overHttp1) => (options, handler) => {
      if (!this.#offersHttp2) return overHttp1(options, handler);
      const exchange = new Exchange(options as PlainRequest, handler);
      handler.onRequestStart?.(exchange, undefined);
      void this.#send(exchange, () => overHttp1(options, handler), maxRefusals);
      return true;
    });
  }

  request(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData> {
    return this.#dispatcher.request(options);
  }

  async close(): Promise<void> {
    // The requests that wait for a connection are under way too.
    await this.#connecting?.catch(() => {});
    for (const connection of this.#connections) connection.close();
    await this.#http1.close();
  }

  async destroy(cause?: Error | null): Promise<void> {
    const reason = cause ?? new Error('the connection was closed');
    this.#destroyed.abort(reason);
    for (const exchange of this.#waiting) exchange.abort(reason);
    const connections = [...this.#connections];
    for (const connection of connections) connection.destroy(reason);
    await Promise.all([this.#http1.destroy(reason), ...connections.map(({ ended }) => ended)]);
  }

  async #send(exchange: Exchange, overHttp1: () => void, refusalsLeft: number): Promise<void> {
    try {
      this.#waiting.add(exchange);
      while (!exchange.aborted) {
        this.#destroyed.signal.throwIfAborted();
        const connection = [...this.#connections].find(({ hasRoom }) => hasRoom);
        const again = () => void this.#send(exchange, overHttp1, refusalsLeft - 1);
        if (connection) return exchange.send(connection, refusalsLeft > 0 ? again : undefined);
        if (!this.#offersHttp2) return overHttp1();
        this.#connecting ??= this.#connect().finally(() => {
          this.#connecting = undefined;
        });
        await this.#connecting;
      }
    } catch (error) {
      exchange.abort(error as Error);
    } finally {
      this.#waiting.delete(exchange);
    }
  }

  async #connect(): Promise<void> {
    const socket = await this.#dial();
    this.#offersHttp2 = socket instanceof TLSSocket && socket.alpnProtocol === 'h2';
    if (!this.#offersHttp2 || this.#destroyed.signal.aborted) return void socket.destroy();
    const connection = new Http2Connection(this.#url.origin, socket, this.#timing);
    this.#connections.add(connection);
    void connection.ended.then(() => this.#connections.delete(connection));
    await connection.ready;
    if (connection.hasRoom) return;
    // Without this error, the waiting requests would open one such connection after another.
    const refusal = new Error('the server takes no requests');
    connection.destroy(refusal);
    throw refusal;
  }

  #dial(): Promise<Socket> {
    const { host, hostname, protocol, port } = this.#url;
    const address = { host, hostname: hostname.replace(/^\[(.*)\]$/, '$1'), protocol, port };
    return new Promise((resolve, reject) =>
      this.#connector(address, (error, socket) => (error ? reject(error) : resolve(socket))),
    );
  }
}
